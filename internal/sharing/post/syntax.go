package post

import (
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

// syntax parses a post in one markup. Prose is the author's own text: everything except code blocks and quotes.
type syntax interface {
	// prose returns the text with everything but prose blanked, keeping the same lines.
	prose(text string) string
	// links returns the links in the prose, outside code spans, in order.
	links(text string) []link
	// finalBlock returns the code block that the text ends with, and the line that introduces it.
	finalBlock(text string) (caption, content string, found bool)
	// finalLink returns the link to an upload that the text ends with.
	finalLink(text string) (link, bool)
}

// link has no label if it is a bare URL, and no target if it names a Jira attachment.
type link struct{ label, target string }

func syntaxOf(markup string) syntax {
	if markup == tracker.JiraMarkup {
		return jira{}
	}
	return markdown{}
}

var bareURL = regexp.MustCompile(`https?://[^\s<>"'|\[\]()]+`)

// bareLinks returns the URLs in plain text, without trailing punctuation.
func bareLinks(text string) []link {
	var found []link
	for _, address := range bareURL.FindAllString(text, -1) {
		found = append(found, link{target: strings.TrimRight(address, ".,;:!?*_")})
	}
	return found
}
