package post

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

// marker is a post's last line. It identifies the bundle and says how it is delivered directly above that line.
// It has only letters, digits and spaces, which no markup or conversion changes.
type marker struct {
	digest, key, delivery string
	// draft marks the first version of a new issue's text, which does not yet have the URL or any upload.
	draft bool
}

// noBundle is the digest in the marker of a post about an issue's text, with no bundle.
var noBundle = "sha256:" + strings.Repeat("0", 2*sha256.Size)

var markerPattern = regexp.MustCompile(`^reprobox v1 sha256 ([0-9a-f]+) key (\w+) via ([a-z]+)( draft)?$`)

// keyOf returns a request's key in the form that a marker uses.
func keyOf(key string) string {
	switch {
	case key == "":
		return "none"
	case key == "none" || len(key) > 64 || strings.ContainsFunc(key, func(r rune) bool { return !isAlphanumeric(r) }):
		return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
	}
	return key
}

func (m marker) line(markup string) string {
	line := fmt.Sprintf("reprobox v1 sha256 %s key %s via %s", strings.TrimPrefix(m.digest, "sha256:"), m.key, m.delivery)
	if m.draft {
		line += " draft"
	}
	return hidden(markup, line)
}

// hidden wraps a line in an HTML comment. Jira's markup has no comments, so there the line stays visible.
func hidden(markup, line string) string {
	if markup == tracker.JiraMarkup {
		return line
	}
	return "<!-- " + line + " -->"
}

func parseMarker(markup, line string) (marker, bool) {
	line = strings.TrimRight(line, " \t")
	match := markerPattern.FindStringSubmatch(strings.TrimSuffix(strings.TrimPrefix(line, "<!-- "), " -->"))
	if match == nil || len(match[1]) != 2*sha256.Size {
		return marker{}, false
	}
	found := marker{digest: "sha256:" + match[1], key: match[2], delivery: match[3], draft: match[4] != ""}
	return found, found.line(markup) == line
}

// IsMarked reports whether a post has reprobox's marker.
func IsMarked(markup, body string) bool {
	_, marked := split(markup, body)
	return marked
}

// markedPost is a post's marker, and the text above and below it.
type markedPost struct {
	marker
	above, below string
}

// split finds a post's marker. A marker on the last line always counts, since no part of a report can follow the real marker.
// If someone has appended text, the last marker outside code and quotes counts.
func split(markup, body string) (markedPost, bool) {
	body = normalize(body)
	if !strings.Contains(body, "reprobox v1 ") {
		return markedPost{}, false
	}
	lines, prose := strings.Split(body, "\n"), strings.Split(syntaxOf(markup).prose(body), "\n")
	for i, line := range slices.Backward(lines) {
		found, isMark := parseMarker(markup, line)
		inProse := strings.TrimSpace(prose[i]) != ""
		if isMark && (inProse || i == len(lines)-1) {
			return markedPost{marker: found, above: strings.Join(lines[:i], "\n"), below: strings.Join(lines[i+1:], "\n")}, true
		}
	}
	return markedPost{}, false
}

// normalize undoes the changes to line endings and trailing space that editing in a browser makes.
func normalize(text string) string {
	return strings.TrimRight(textfile.LineEnds.Replace(text), " \t\n")
}
