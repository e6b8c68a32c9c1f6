package post

import (
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

// syntax reads the text of a post in one markup. Prose is what its author says in their own voice:
// all but code blocks and quotations.
type syntax interface {
	// prose returns the text with all else blanked, line for line.
	prose(text string) string
	// links returns those in the prose, outside code spans, in their order.
	links(text string) []link
	// finalBlock returns the code block that the text ends with, and the line that introduces it.
	finalBlock(text string) (caption, content string, found bool)
	// finalLink returns the link to an upload that the text ends with.
	finalLink(text string) (link, bool)
}

// link lacks its label if it is a bare address, and its target if it names an attachment in Jira.
type link struct{ label, target string }

func syntaxOf(markup string) syntax {
	if markup == tracker.JiraMarkup {
		return jira{}
	}
	return markdown{}
}

var bareAddress = regexp.MustCompile(`https?://[^\s<>"'|\[\]()]+`)

// bareLinks returns the addresses in plain text, without the punctuation that follows them.
func bareLinks(text string) []link {
	var found []link
	for _, address := range bareAddress.FindAllString(text, -1) {
		found = append(found, link{target: strings.TrimRight(address, ".,;:!?*_")})
	}
	return found
}
