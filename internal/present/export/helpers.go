package export

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/python"
)

var (
	definition = regexp.MustCompile(`^def (\w+)`)
	// A recipe's type or format names the function that follows it.
	dispatched = regexp.MustCompile(`"(?:type|format)": "(\w+)"`)
	called     = regexp.MustCompile(`(?:^|[^.\w])(\w+)\(`)
)

// helpers returns those of the Python package's free-standing functions that a piece of code leads to.
func helpers(code string) string {
	var names []string
	functions := map[string]string{}
	for _, file := range []string{"_running/_standalone.py", "_making/_random.py", "_making/_synth.py", "_making/_synth_files.py"} {
		source, _ := python.Files.ReadFile("reprobox/" + file)
		lines := strings.SplitAfter(string(source), "\n")
		for _, statement := range pysource.Statements(string(source)) {
			if name := definition.FindStringSubmatch(lines[statement.First-1]); name != nil {
				names, functions[name[1]] = append(names, name[1]), strings.Join(lines[statement.First-1:statement.Last], "")
			}
		}
	}
	needed := map[string]bool{}
	var visit func(code string)
	visit = func(code string) {
		var words []string
		for _, parts := range called.FindAllStringSubmatch(strings.ReplaceAll(code, "(", "( "), -1) {
			words = append(words, parts[1])
		}
		for _, parts := range dispatched.FindAllStringSubmatch(code, -1) {
			words = append(words, "make_"+parts[1], "write_"+parts[1])
		}
		for _, word := range words {
			if !needed[word] && functions[word] != "" {
				needed[word] = true
				visit(functions[word])
			}
		}
	}
	visit(code)
	var out []string
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !needed[name] }) {
		out = append(out, functions[name])
	}
	return strings.Join(out, "\n\n")
}
