package pysource

import (
	"regexp"
	"strings"
)

// Statement is a span of lines, counted from 1, with its decorators, its body and its other branches.
type Statement struct {
	First, Last, Indent int
	// Line is the one that Python knows it by, which is past its decorators.
	Line int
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
