package capture

import (
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/reprobox/reprobox/schemas"
)

// numberLiteral skips numbers of more than eight digits, which masking may treat as card or account numbers.
var numberLiteral = regexp.MustCompile(`\b(\d{1,3}(_\d{3}){1,2}|\d{1,8})(\.\d{1,8})?([eE][-+]?\d\d?)?\b`)

// numericSetting skips the numbers in a configuration file's prose, which may be data.
var numericSetting = regexp.MustCompile(`(?m)[:=][ \t]*[-+\d\[][-+\d._eE, \]]*(#|\r?$)`)

// noteNumbers adds the numbers that appear in the code to its words. The rounded range of synthetic data does not cross any of them.
func (u *userCode) noteNumbers() {
	texts := slices.Collect(maps.Values(u.sources))
	for _, cell := range u.reads.cells {
		texts = append(texts, cell.Code)
	}
	for _, child := range u.children {
		texts = append(texts, child.Command()...)
	}
	for _, file := range u.project {
		text, _ := os.ReadFile(file.source) // on error, the ranges are only wider
		if file.role == schemas.ConfigRole {
			texts = append(texts, numericSetting.FindAllString(string(text), -1)...)
		} else {
			texts = append(texts, string(text))
		}
	}
	for _, text := range texts {
		for _, each := range numberLiteral.FindAllString(text, -1) {
			u.words[each] = true
		}
	}
}
