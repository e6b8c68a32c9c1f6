package report

import (
	"regexp"

	"github.com/reprobox/reprobox/schemas"
)

// The statuses of a schemas.Post.
const (
	Planned       = "planned"
	Posted        = "posted"
	AlreadyPosted = "already"
	Updated       = "updated"
)

var (
	deliveries = map[string]string{
		"upload": "will be attached", "inline": "will be embedded in a folded section of the post", "registry": "will be pushed to the registry, and the post will refer to it",
		"manual": "is too large for this tracker's API, so you will need to attach it by hand", "none": "will not be sent",
	}
	base64Lines = regexp.MustCompile(`(?m)(^[A-Za-z0-9+/=]{100}\n){3,}[A-Za-z0-9+/=]*$`)
)

// Post shows a post that is planned, or the URL of one that was sent.
func Post(p schemas.Post) Page {
	if p.Status != Planned {
		title := map[string]string{Posted: "Posted ", AlreadyPosted: "Already posted at ", Updated: "Updated "}[p.Status] + p.URL
		if p.Instructions != "" || p.NoBundle {
			return Page{Title: title, Instruction: p.Instructions}
		}
		return Page{Title: title, Next: []Step{{"Anyone who can read the issue can run", Command("reprobox", "replay", p.Issue)}}}
	}
	page := Page{Title: "This would be posted to " + p.Issue, Lead: []string{"The bundle " + deliveries[p.Delivery] + "."}}
	page.add("New issue", p.Title)
	page.add("Text", base64Lines.ReplaceAllString(p.Body, "[the bundle]"))
	return page
}

// Transfer shows where a bundle was pushed or saved.
func Transfer(t schemas.Transfer) Page {
	p := Page{Title: "Pushed " + t.Reference}
	if t.Path != "" {
		p.Title = "Saved " + t.Path
	}
	p.add("Digest", t.Digest)
	p.add("Includes", count(len(t.Signers), "signature")+" and "+count(t.Receipts, "receipt"))
	return p
}
