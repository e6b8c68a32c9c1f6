package pysource

import (
	"regexp"
	"strings"
)

var (
	importLine = regexp.MustCompile(`(?m)(?:^\x{feff}?|[;:])[ \t]*(?:import[ \t]+([\pL\pN_., \t]+)|` +
		`from[ \t]+([\pL\pN_.]+)[ \t]+import[ \t]*(\([^)]*\)|[\pL\pN_, \t]*))`)
	text      = regexp.MustCompile(`(?s)#[^\n]*|'''(?:\\.|[^\\])*?'''|"""(?:\\.|[^\\])*?"""|'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*"`)
	continued = strings.NewReplacer("\\\r\n", " ", "\\\n", " ")
	// The body of a cell magic is a string in the translated code.
	magicBody = regexp.MustCompile(`run_(?:cell|line)_magic\('(?:time|timeit|capture|prun)', .*`)
)

// TextSpans returns where the strings and comments are.
func TextSpans(code string) [][]int { return text.FindAllStringIndex(code, -1) }

// WithoutText returns the code with its strings and comments taken out.
func WithoutText(code string) string { return text.ReplaceAllString(code, " ") }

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

var branch = regexp.MustCompile(`^(else|elif|except|finally)\b`)

// InString reports for each line whether it starts inside a string, so that its indentation is content.
func InString(code string) []bool {
	inside := make([]bool, strings.Count(code, "\n")+1)
	line, done := 0, 0
	for _, at := range TextSpans(code) {
		line += strings.Count(code[done:at[0]], "\n")
		for range strings.Count(code[at[0]:at[1]], "\n") {
			line++
			inside[line] = true
		}
		done = at[1]
	}
	return inside
}

// Statements returns the statements at every depth, each before those inside it.
func Statements(code string) []Statement {
	bare := text.ReplaceAllStringFunc(code, func(span string) string {
		if span[0] == '#' {
			return ""
		}
		return "(" + strings.Repeat("\n", strings.Count(span, "\n")) + ")"
	})
	var all []Statement
	var open []int
	depth, continued, decorated := 0, false, false
	for i, line := range strings.Split(bare, "\n") {
		words := strings.TrimSpace(line)
		if indent := len(line) - len(strings.TrimLeft(line, " \t")); words != "" && depth <= 0 && !continued {
			goesOn := decorated || branch.MatchString(words)
			for len(open) > 0 && (all[open[len(open)-1]].Indent > indent || all[open[len(open)-1]].Indent == indent && !goesOn) {
				open = open[:len(open)-1]
			}
			if !goesOn || len(open) == 0 {
				open, all = append(open, len(all)), append(all, Statement{First: i + 1, Line: i + 1, Indent: indent})
			} else if decorated {
				all[open[len(open)-1]].Line = i + 1
			}
			decorated, depth = words[0] == '@', 0
		}
		for _, bracket := range []string{"()", "[]", "{}"} {
			depth += strings.Count(words, bracket[:1]) - strings.Count(words, bracket[1:])
		}
		if continued = strings.HasSuffix(words, `\`); words != "" {
			for _, at := range open {
				all[at].Last = i + 1
			}
		}
	}
	return all
}

var (
	timedCell = regexp.MustCompile(`^(?:\s*%%reprobox.*)?\s*%%time[ \t]*\n+((?s:.*))`)
	magicLine = regexp.MustCompile(`(?m)(^|=)\s*[%!][\w!]`)
)

// Untimed returns the body of a %%time cell that is plain Python, or else the cell's code as it is.
func Untimed(source, code string) string {
	if parts := timedCell.FindStringSubmatch(source); parts != nil && !magicLine.MatchString(WithoutText(parts[1])) {
		return parts[1]
	}
	return code
}
