package post

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/bundle/remote"
	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

// Pointer leads to what may be a bundle. Beside FileName, one field is set, or none if the post
// names an attachment of its issue.
type Pointer struct {
	FileName string
	// Base64 is the file itself.
	Base64 string
	// Link may be relative to the tracker.
	Link      string
	Reference string
}

// Reading is what a post says about bundles. None of it has been checked.
type Reading struct {
	// Digests are those that the post's report names: one for a post that Send made.
	Digests []string
	// Delivered is the bundle that Send put with the report.
	Delivered *Pointer
	// Promised means that the report's bundle is to be attached by hand.
	Promised bool
	// Others are the links and references that someone wrote, outside code and quotations.
	Others []Pointer
}

var (
	// Each of these is anchored at the mark, and can hold nothing that would open another like it.
	markdownBlock  = regexp.MustCompile("([^\n]*)\n+```text\n([^`]*)\n```\\s*(?:</details>\\s*)?\\z")
	jiraBlockAtEnd = regexp.MustCompile(`([^\n]*)\n+\{noformat[^{}]*\}([^{}]*)\{noformat\}\s*\z`)
	markdownUpload = regexp.MustCompile(`\[([^\[\]\n]+)\]\(([^\s()]+)\)\s*\z`)
	jiraUpload     = regexp.MustCompile(`\[\^([^\[\]\n]+)\]\s*\z`)
	bundleName     = regexp.MustCompile(`[\w.-]+\.reprobox\.tar\.gz`)

	anyLink      = regexp.MustCompile(`\[([^\[\]\n]*)\]\(<?([^\s()<>]+)[^()\n]*\)|(https?://[^\s<>"'|\[\]()]+)`)
	anyReference = regexp.MustCompile(`(?:oci://|reprobox (?:replay|pull|bisect|inspect) +(?:oci://)?)([\w.:-]+/[\w./:@-]*\w)`)
	namedDigest  = regexp.MustCompile(`(?im)(?:bundle|digest)[^\n@]*?(sha256:[0-9a-f]+)`)
)

// Read returns what a post's text says about bundles.
func Read(markup, body string) Reading {
	found, above, below, marked := split(markup, body)
	if !marked {
		return readPasted(markup, above)
	}
	reading := Reading{Digests: []string{found.digest}, Promised: found.delivery == Manual, Delivered: delivered(markup, found.delivery, above)}
	reading.Others = links(markup, prose(markup, below))
	if reading.Promised {
		// A file that is dragged into the post lands wherever the cursor was.
		reading.Others = append(links(markup, prose(markup, above)), reading.Others...)
	}
	return reading
}

func delivered(markup, delivery, above string) *Pointer {
	block, upload := markdownBlock, markdownUpload
	if markup == tracker.JiraMarkup {
		block, upload = jiraBlockAtEnd, jiraUpload
	}
	switch delivery {
	case Upload:
		if match := upload.FindStringSubmatch(above); match != nil {
			return &Pointer{FileName: match[1], Link: strings.Join(match[2:], "")}
		}
	case Inline:
		if match := block.FindStringSubmatch(above); match != nil {
			return &Pointer{FileName: bundleName.FindString(match[1]), Base64: strings.Join(strings.Fields(match[2]), "")}
		}
	case Registry:
		if match := block.FindStringSubmatch(above); match != nil {
			return &Pointer{FileName: bundleName.FindString(match[1]), Reference: strings.TrimSpace(match[2])}
		}
	}
	return nil
}

// readPasted reads a post that a person wrote, which may hold an exported report.
func readPasted(markup, body string) Reading {
	text := prose(markup, body)
	reading := Reading{Others: links(markup, text)}
	if strings.Contains(body, "reprobox replay") {
		for _, match := range namedDigest.FindAllStringSubmatch(text, -1) {
			if len(match[1]) == len("sha256:")+64 {
				reading.Digests, reading.Promised = append(reading.Digests, match[1]), true
			}
		}
	}
	for _, match := range anyReference.FindAllStringSubmatch(text, -1) {
		if repository, err := remote.Repository(match[1]); err == nil && !IsArchive(match[1]) {
			reading.Others = append(reading.Others, Pointer{FileName: FileName(path.Base(repository)), Reference: match[1]})
		}
	}
	return reading
}

// links returns the links to archives in some prose.
func links(markup, text string) []Pointer {
	var found []Pointer
	for _, match := range anyLink.FindAllStringSubmatch(withoutSpans(markup, text), -1) {
		link := cmp.Or(match[2], strings.TrimRight(match[3], ".,;:!?*_"))
		target, err := url.Parse(link)
		if err != nil {
			continue
		}
		// Gitea's links have no name in them, so the text of the link counts too.
		for _, name := range []string{path.Base(target.Path), match[1]} {
			if IsArchive(name) {
				found = append(found, Pointer{FileName: name, Link: link})
				break
			}
		}
	}
	return found
}

// IsArchive reports whether a name could be a bundle's, also after a tracker or a person has changed it.
func IsArchive(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".gz") || strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".reprobox.tar")
}
