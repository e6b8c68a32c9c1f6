package report

import (
	_ "embed"
	"html/template"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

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

// cellClass returns the CSS class of a cell below a table's header, which is row 0.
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
