package report

import (
	_ "embed"
	"html/template"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// Notebook front ends drop style sheets and scripts, and have themes of their own.
var notebookPage = template.Must(template.New("").Funcs(template.FuncMap{
	"clean": Clean,
	"lines": func(lines []string) string { return Clean(strings.Join(lines, "\n")) },
}).Parse(`<div style="border-left:4px solid #d9480f;padding:4px 12px;line-height:1.4">
<div style="font-weight:bold">{{clean .Title}}</div>
<pre style="margin:4px 0;white-space:pre-wrap;word-break:normal">{{lines .Lead}}</pre>
{{- range .Rows}}
<div style="display:flex;gap:12px"><div style="flex:0 0 7em;opacity:.7">{{.Label}}</div>
<div style="min-width:0;white-space:pre-wrap;overflow-wrap:anywhere">{{lines .Lines}}</div></div>
{{- end}}
<div style="margin-top:8px">
{{- if .Link}}<a href="{{.Link}}" download="{{.File}}" target="_blank" style="font-weight:bold">Download {{.File}}</a>
{{- else if .InColab}}To download it again: <code>from google.colab import files; files.download({{printf "%q" .Path}})</code>
{{- else}}It is in <code>{{.Path}}</code>{{end}}</div>
<div style="white-space:pre-wrap;overflow-wrap:anywhere">{{clean .Footer}}</div>
</div>
`))

// CapturedHTML is Captured for a notebook. The card is saved with the notebook, so it holds no copy of
// the bundle. It links to the file by its path from the notebook's folder, which may be empty.
func CapturedHTML(page Page, c *schemas.Captured, link string) (string, error) {
	view := struct {
		Page
		File, Path string
		InColab    bool
		Link       template.URL
	}{Page: page, File: filepath.Base(c.Path), Path: c.Path}
	view.InColab = c.Fingerprint.Image != nil && c.Fingerprint.Image.Service == "colab"
	if !view.InColab && link != "" {
		view.Link = template.URL((&url.URL{Path: "./" + filepath.ToSlash(link)}).EscapedPath())
	}
	var out strings.Builder
	err := notebookPage.Execute(&out, view)
	return out.String(), err
}

var webAddress = regexp.MustCompile(`^https?://\S+$`)

//go:embed page.html
var pageSource string

var wholePage = template.Must(template.New("").Funcs(template.FuncMap{
	"clean":     Clean,
	"line":      OneLine,
	"class":     verdictClass,
	"cellClass": cellClass,
	"isLink":    webAddress.MatchString,
}).Parse(pageSource))

// verdictClass returns the CSS class that colours a verdict, if it has one.
func verdictClass(v schemas.Verdict) string {
	if v == schemas.Passed || v == schemas.Reproduced {
		return string(v)
	}
	return ""
}

// cellClass returns the CSS class of a cell below a table's head, which is row 0.
func cellClass(b Block, row, column int) string {
	if column != verdictColumn || row > len(b.Verdicts) {
		return ""
	}
	return verdictClass(b.Verdicts[row-1])
}

// HTML returns the document as one page that loads nothing and runs nothing.
func (d Document) HTML() (string, error) {
	d.Blocks = slices.DeleteFunc(slices.Clone(d.Blocks), Block.empty)
	var out strings.Builder
	err := wholePage.Execute(&out, d)
	return out.String(), err
}
