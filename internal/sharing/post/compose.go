package post

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

const (
	maxTitle = 255
	// minReport is the number of characters that an inline bundle must leave for the report, unless the whole report is shorter.
	minReport   = 10_000
	base64Width = 100
)

// compose returns the whole post: the report, the bundle or a link to it, and the marker.
func (p *Plan) compose(delivery string, upload tracker.Attachment) (string, error) {
	tail := p.footer(delivery, upload)
	room := p.client.Limit - length(tail)
	// A tracker may count as two some characters that the renderer counts as one.
	for limit := room; limit > 0; limit = limit * 3 / 4 {
		if report := p.render(limit); length(report) <= room {
			return report + tail, nil
		}
	}
	return "", fmt.Errorf("the report does not fit in the %d characters available in a post on %s", room, p.client.Address)
}

func (p *Plan) render(limit int) string {
	address := NewAddress
	if p.client.IsIssue() {
		address = p.client.Address
	}
	return strings.TrimRight(p.request.Render(p.client.Markup, limit, address), "\n")
}

func (p *Plan) fitsInline() bool {
	if p.file.data == nil {
		return false
	}
	room := p.client.Limit - length(p.footer(Inline, tracker.Attachment{}))
	// The margin is for a new issue's address.
	return room >= minReport || room >= length(p.render(p.client.Limit))+1000
}

// footer returns the text that follows the report. Read parses it from the end.
func (p *Plan) footer(delivery string, upload tracker.Attachment) string {
	inJira, size := p.client.Markup == tracker.JiraMarkup, humanize.Bytes(uint64(p.Size))
	name, block := "`"+p.FileName+"`", func(text string) string { return "\n\n```text\n" + text + "\n```" }
	if inJira {
		name, block = "{{"+p.FileName+"}}", func(text string) string { return "\n{noformat}\n" + text + "\n{noformat}" }
	}
	var text string
	switch {
	case delivery == Upload && inJira:
		text = fmt.Sprintf("The bundle (%s): [^%s]", size, upload.Name)
	case delivery == Upload:
		text = fmt.Sprintf("The bundle (%s): [%s](%s)", size, upload.Name, upload.URL)
	case delivery == Inline && inJira:
		text = fmt.Sprintf("The bundle, %s (%s), as base64:%s", name, size, block(wrapBase64(p.file.data)))
	case delivery == Inline:
		text = fmt.Sprintf("<details><summary>The bundle, <code>%s</code> (%s), as base64</summary>%s\n\n</details>", p.FileName, size, block(wrapBase64(p.file.data)))
	case delivery == Registry:
		text = fmt.Sprintf("The bundle, %s (%s), is in a registry:%s", name, size, block(p.Reference))
	case delivery == Manual:
		text = fmt.Sprintf("The bundle, %s (%s), is too large for this post. Its author will attach it by hand.", name, size)
	}
	if text != "" {
		text += "\n\n"
	}
	m := marker{digest: p.digest(), key: keyOf(p.request.Key), delivery: delivery, draft: !p.client.IsIssue()}
	if p.request.Gist != "" {
		text = p.gistLine() + "\n\n" + text
	}
	return "\n\n" + text + m.line(p.client.Markup)
}

// gistLine returns a hash of the request's Gist, from which a later run on any machine can see whether the answers have changed.
func (p *Plan) gistLine() string {
	return hidden(p.client.Markup, fmt.Sprintf("reprobox answers %.8x", sha256.Sum256([]byte(p.request.Gist))))
}

func wrapBase64(data []byte) string {
	var lines []string
	for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, data), base64Width) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, "\n")
}

// length counts UTF-16 code units, as Jira does. That is never less than the other trackers' count.
func length(text string) int {
	n := 0
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

func truncate(text string, limit int) string {
	if length(text) <= limit {
		return text
	}
	n := 0
	for at, r := range text {
		n += utf16.RuneLen(r)
		if n >= limit {
			return text[:at] + "…"
		}
	}
	return text
}
