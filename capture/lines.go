package capture

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
)

var (
	definesFunction = regexp.MustCompile(`^(?:async\s+)?def\s+(\w+)`)
	bindsNames      = regexp.MustCompile(`^(?:for\s+(.+?)\s+in\b|(?:\w+\.)*(\w+(?:\s*,\s*\w+)*)\s*(?:\[[^=]*\]|:[^=]+)?\+?=[^=])`)
	callsName       = regexp.MustCompile(`(\w+)\s*\(`)
	// pathOnlyCalls build a path or pass it on, without accessing the file system.
	pathOnlyCalls = strings.Fields(`Path PurePath join joinpath with_suffix with_name format replace str fspath expanduser getenv get
		dict list tuple set zip enumerate sorted add_argument option field Namespace SimpleNamespace print in return and or if else`)
)

// codeLine is a logical line of Python, which continues while a bracket is open.
type codeLine struct {
	first, last, indent int
	// code is the line with its strings and comments blanked out.
	code     string
	literals []string
	words    []string
	// function is the `def` line of the function that it is in, or nil.
	function *codeLine
}

func codeLines(outline pysource.Outline) (lines []*codeLine) {
	code, comments := []byte(outline.Code), []byte(outline.Code)
	for _, span := range outline.Comments {
		copy(comments[span.Start-1:], strings.Repeat(" ", span.End-span.Start+1))
	}
	copy(code, comments)
	for _, span := range outline.Strings {
		copy(code[span.Start:], strings.Repeat("_", span.End-span.Start))
	}
	var functions []*codeLine
	start, number, depth, literals := 0, 1, 0, outline.Strings
	for at, char := range append(code, '\n') {
		depth += strings.Count("([{", string(char)) - strings.Count(")]}", string(char))
		if char != '\n' || depth > 0 && at < len(code) || at > 0 && code[at-1] == '\\' {
			continue
		}
		text := string(code[start:at])
		line := &codeLine{first: number, last: number + strings.Count(outline.Code[start:at], "\n"), code: strings.TrimSpace(text)}
		line.indent, line.words = len(text)-len(strings.TrimLeft(text, " \t")), pysource.Words(string(comments[start:at]))
		for ; len(literals) > 0 && literals[0].Start <= at; literals = literals[1:] {
			line.literals = append(line.literals, outline.Text(literals[0]))
		}
		start, number, depth = at+1, line.last+1, 0
		if line.code == "" {
			continue
		}
		functions = slices.DeleteFunc(functions, func(function *codeLine) bool { return function.indent >= line.indent })
		if len(functions) > 0 {
			line.function = functions[len(functions)-1]
		}
		if definesFunction.MatchString(line.code) {
			functions = append(functions, line)
		}
		lines = append(lines, line)
	}
	return lines
}

// mayRead reports whether the line calls anything that may access a file.
func (l *codeLine) mayRead() bool {
	return !definesFunction.MatchString(l.code) && slices.ContainsFunc(callsName.FindAllStringSubmatch(l.code, -1), func(parts []string) bool {
		return !slices.Contains(pathOnlyCalls, parts[1])
	})
}

// binds returns the names through which other lines may get this line's literals.
func (l *codeLine) binds() []string {
	if parts := definesFunction.FindStringSubmatch(l.code); parts != nil {
		return parts[1:]
	}
	if parts := bindsNames.FindStringSubmatch(l.code); parts != nil {
		return pysource.Words(parts[1] + parts[2])
	}
	if strings.HasPrefix(l.code, "return") && l.function != nil {
		return l.function.binds()
	}
	if strings.Contains(l.code, "add_argument") && len(l.literals) > 0 {
		return pysource.Words(strings.ReplaceAll(strings.TrimLeft(l.literals[0], "-"), "-", "_"))
	}
	return nil
}

func (l *codeLine) opensBlock() bool { return strings.HasSuffix(l.code, ":") }
