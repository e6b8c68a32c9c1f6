// Package pysource finds imports, words and strings in Python code. It goes by patterns rather
// than a parser, so it also reads code that does not compile.
package pysource

import (
	"regexp"
	"strings"
)

var (
	importLine = regexp.MustCompile(`(?m)(?:^\x{feff}?|[;:])[ \t]*(?:import[ \t]+([\pL\pN_., \t]+)|` +
		`from[ \t]+([\pL\pN_.]+)[ \t]+import[ \t]*(\([^)]*\)|[\pL\pN_, \t]*))`)
	text      = regexp.MustCompile(`(?s)#[^\n]*|'''(?:\\.|[^\\])*?'''|"""(?:\\.|[^\\])*?"""|'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*"`)
	word      = regexp.MustCompile(`[\pL_][\pL\pN_]*`)
	continued = strings.NewReplacer("\\\r\n", " ", "\\\n", " ")
	// The body of a cell magic is a string in the translated code.
	magicBody = regexp.MustCompile(`run_(?:cell|line)_magic\('(?:time|timeit|capture|prun)', .*`)
)

// TextSpans returns where the strings and comments are.
func TextSpans(code string) [][]int { return text.FindAllStringIndex(code, -1) }

// WithoutText returns the code with its strings and comments taken out.
func WithoutText(code string) string { return text.ReplaceAllString(code, " ") }

// Words returns all that could be a name, in strings and comments too.
func Words(code string) []string { return word.FindAllString(code, -1) }

// Strings returns the content of each string literal, with its escapes as they are.
func Strings(code string) []string {
	var found []string
	for _, literal := range text.FindAllString(code, -1) {
		if literal[0] != '#' {
			width := QuoteWidth(literal)
			found = append(found, literal[width:len(literal)-width])
		}
	}
	return found
}

// QuoteWidth returns how many quotes open a string literal, and close it.
func QuoteWidth(literal string) int {
	if strings.HasPrefix(literal, `"""`) || strings.HasPrefix(literal, "'''") {
		return 3
	}
	return 1
}

// Imports returns the dotted names that the code's import statements may load. For
// `from a import b` those are a and a.b. A relative import keeps its leading dots.
func Imports(code string) []string {
	statements := WithoutText(code)
	for _, call := range magicBody.FindAllString(code, -1) {
		for _, body := range Strings(call) {
			statements += "\n" + strings.ReplaceAll(body, `\n`, "\n")
		}
	}
	var names []string
	for _, parts := range importLine.FindAllStringSubmatch(continued.Replace(statements), -1) {
		prefix := parts[2]
		if prefix != "" {
			names = append(names, prefix)
			if !strings.HasSuffix(prefix, ".") {
				prefix += "."
			}
		}
		for item := range strings.SplitSeq(parts[1]+strings.Trim(parts[3], "()"), ",") {
			if fields := strings.Fields(item); len(fields) > 0 {
				names = append(names, prefix+fields[0])
			}
		}
	}
	return names
}
