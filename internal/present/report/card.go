package report

import (
	_ "embed"
	"html/template"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// Notebook front ends strip style sheets and scripts, and have their own themes. So a card uses inline styles and sets no text colour.
//
//go:embed card.html
var cardSource string

var card = template.Must(template.New("").Funcs(template.FuncMap{
	"clean":         Clean,
	"lines":         func(lines []string) string { return Clean(strings.Join(lines, "\n")) },
	"isCode":        isCode,
	"base":          filepath.Base,
	"splitHeadline": splitHeadline,
}).Parse(cardSource))

var toneColours = map[Tone]template.CSS{Plain: "#4c8dd6", Good: "#2f9e44", Bad: "#e03131", Unsure: "#f08c00"}

// isCode reports whether a row needs a monospace font: it has code, columns or indents.
func isCode(row Row) bool {
	return row.Label == "Code" || row.Label == "Minimal code" || strings.Contains(strings.Join(row.Lines, "\n"), "  ")
}

// splitHeadline splits a headline into its label and its answer.
func splitHeadline(headline string) Row {
	label, rest, found := strings.Cut(OneLine(headline), ": ")
	if !found {
		return Row{Lines: []string{label}}
	}
	return Row{Label: label, Lines: []string{rest}}
}

// Download is a file that a card links to. The card is saved with the notebook, so it must not embed the file.
type Download struct {
	Path    string
	Link    template.URL
	InColab bool
}

// NewDownload links to a bundle. link is the bundle's path relative to the notebook, or empty if the Jupyter server cannot serve it.
func NewDownload(c *schemas.Captured, link string) *Download {
	d := &Download{Path: c.Path, InColab: c.Fingerprint.Image != nil && c.Fingerprint.Image.Service == "colab"}
	if !d.InColab && link != "" {
		d.Link = template.URL((&url.URL{Path: "./" + link}).EscapedPath())
	}
	return d
}

// Card returns the page as HTML for a notebook. The download may be nil.
func (p Page) Card(download *Download) (string, error) {
	var out strings.Builder
	p.Rows = p.visibleRows()
	err := card.Execute(&out, struct {
		Page
		Colour   template.CSS
		Download *Download
	}{p, toneColours[p.Tone], download})
	return out.String(), err
}
