package quotes

import (
	"strconv"
	"strings"
)

// Public is the set of words that a bundle contains anyway, so a message may repeat them.
type Public struct {
	// anyCase has its words in lower case.
	anyCase, exact, sizes, columns, packages map[string]bool
}

// NewPublic returns an empty set.
func NewPublic() *Public {
	return &Public{anyCase: map[string]bool{}, exact: map[string]bool{}, sizes: map[string]bool{}, columns: map[string]bool{}, packages: map[string]bool{}}
}

func addTokens(set map[string]bool, text string) {
	bytes := []byte(text)
	for start, end := nextToken(bytes, 0); start < end; start, end = nextToken(bytes, end) {
		set[text[start:end]] = true
	}
}

// AddCode adds the user's code. Its words match in any letter case, because the code may change their case before printing them.
func (p *Public) AddCode(text string) {
	text = strings.ToLower(text)
	addTokens(p.anyCase, text)
	if strings.Contains(text, `\`) { // in a path such as data\train, the backslash is not an escape
		addTokens(p.anyCase, strings.ReplaceAll(text, `\`, "/"))
	}
}

// Add adds any other text.
func (p *Public) Add(text string) { addTokens(p.exact, text) }

// AddSize adds a dimension of a variable.
func (p *Public) AddSize(size int64) { p.sizes[strconv.FormatInt(size, 10)] = true }

// AddSizes adds the dimensions in a text.
func (p *Public) AddSizes(text string) { addTokens(p.sizes, text) }

// AddColumn adds the name of a table's column. A number after it is data, even if the name is "size".
func (p *Public) AddColumn(name string) {
	p.AddCode(name)
	p.columns[strings.ToLower(name)] = true
}

// AddPackage adds a package that the code uses. A number after its name is a version.
func (p *Public) AddPackage(name, version string) {
	p.Add(name + " " + version)
	p.packages[strings.ToLower(name)] = true
}

func (p *Public) has(word string) bool { return p.exact[word] || p.anyCase[strings.ToLower(word)] }
