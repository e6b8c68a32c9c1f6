package export

import (
	"slices"
	"strings"

	"github.com/reprobox/reprobox/python"
)

// helperFiles hold the Python package's self-contained functions, which an export can embed.
var helperFiles = []string{
	"_running/_standalone.py", "_scripts.py", "_running/_hosts.py",
	"_synthetic/_random.py", "_synthetic/_synth.py", "_synthetic/_synth_constraints.py", "_synthetic/_synth_files.py", "_synthetic/_synth_models.py",
	"_probing/_expect.py", "_probing/_values.py", "_probing/_cost.py",
}

// helper is one of those functions.
type helper struct{ name, source string }

// allHelpers extracts the helpers from their files. An export must work without Python, so this relies on the two blank lines between
// functions. A test compares the result with Python's parser.
func allHelpers() (helpers []helper) {
	for _, file := range helperFiles {
		source, _ := python.Files.ReadFile("reprobox/" + file) // embedded, so it is there
		for part := range strings.SplitSeq(strings.TrimSpace(string(source)), "\n\n\n") {
			if definition, ok := strings.CutPrefix(part, "def "); ok {
				name, _, _ := strings.Cut(definition, "(")
				helpers = append(helpers, helper{name: name, source: part + "\n"})
			}
		}
	}
	return helpers
}

// needs reports whether a helper calls another, or contains a recipe that the other implements.
func (h helper) needs(other helper) bool {
	if kind, ok := strings.CutPrefix(other.name, "make_"); ok && strings.Contains(h.source, `"type": "`+kind+`"`) {
		return true
	}
	return slices.ContainsFunc([]string{" ", "(", "[", "{", "*", "="}, func(before string) bool {
		return strings.Contains(h.source, before+other.name+"(")
	})
}

// helperSource returns the named helpers and all that they need, in the order of their files.
func helperSource(names []string) string {
	all, needed := allHelpers(), map[string]bool{}
	var visit func(helper)
	visit = func(h helper) {
		needed[h.name] = true
		for _, other := range all {
			if !needed[other.name] && h.needs(other) {
				visit(other)
			}
		}
	}
	for _, h := range all {
		if slices.Contains(names, h.name) {
			visit(h)
		}
	}
	var sources []string
	for _, h := range all {
		if needed[h.name] {
			sources = append(sources, h.source)
		}
	}
	return strings.Join(sources, "\n\n")
}

// recipeHelpers names the functions that a decoded recipe may call: one for each type and format in it.
func recipeHelpers(recipe any) (names []string) {
	switch recipe := recipe.(type) {
	case []any:
		for _, item := range recipe {
			names = append(names, recipeHelpers(item)...)
		}
	case map[string]any:
		for key, value := range recipe {
			if kind, ok := value.(string); ok && (key == "type" || key == "format") {
				names = append(names, "make_"+kind, "write_"+kind)
			}
			names = append(names, recipeHelpers(value)...)
		}
	}
	return names
}
