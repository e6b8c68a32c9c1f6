package freeze

import (
	"fmt"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
)

var (
	condaDependencies = regexp.MustCompile(`(?m)^dependencies:`)
	// condaSpec captures a name, an operator and versions, between an optional channel and an optional build.
	condaSpec  = regexp.MustCompile(`^(?:\S+::)?(\w[\w.-]*?)\s*(?:(==?|\s|[<>]=?|[!~]=)\s*(\d(?:[\w.!+*|-]|\s*,\s*[<>=!]*\s*)*)(?:[=\s][\w.*+]+)?)?$`)
	condaBuild = regexp.MustCompile(`^\w*[a-z]\w*_\w+$`)
	condaFile  = regexp.MustCompile(`/([\w.-]+)-([^-/]+)-[^-/]+\.(?:conda|tar\.bz2)(?:#\S*)?$`)
)

// condaEnvironment reads an environment.yml, such as that of conda env export.
func (p *parser) condaEnvironment(file, text string) error {
	var document struct{ Dependencies []yaml.Node }
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return fmt.Errorf("%s: %s", p.Prefix+file, withoutCredentials(err.Error()))
	}
	for _, node := range document.Dependencies {
		at := position{p.Prefix + file, node.Line, node.Value}
		if node.Kind == yaml.ScalarNode && p.condaSpec(node.Value, at) {
			continue
		}
		var nested struct{ Pip []yaml.Node }
		if node.Decode(&nested) != nil || len(node.Content) == 0 || node.Content[0].Value != "pip" {
			return positionAt(at.file, text, at.number).errorf("not a conda package")
		}
		for _, line := range nested.Pip {
			if line.Kind != yaml.ScalarNode {
				return positionAt(at.file, text, line.Line).errorf("not a valid requirement")
			}
			if err := p.line(file, position{at.file, line.Line, line.Value}, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// condaSpec reads a package in conda's syntax, and reports whether the text is one.
func (p *parser) condaSpec(text string, at position) bool {
	parts := condaSpec.FindStringSubmatch(text)
	if parts == nil {
		return false
	}
	e := entry{name: parts[1], at: at}
	operator, versions := parts[2], strings.Join(strings.Fields(parts[3]), "")
	switch isEqual := strings.Trim(operator, "= ") == ""; {
	case isEqual && strings.HasSuffix(versions, "*"):
		e.specifier = "==" + strings.TrimRight(versions, ".*") + ".*"
	case isEqual:
		e.version = versions
	default:
		e.specifier = operator + versions
	}
	if !(pep508.Requirement{Specifier: e.specifier}).Valid() {
		e.specifier = ""
	}
	p.addFromConda(e)
	return true
}

func (l *Listing) addFromConda(e entry) {
	// A name that starts with _ is a metapackage that steers conda's solver and installs nothing.
	if !strings.HasPrefix(e.name, "_") {
		e.name, e.role = frameworks.FromConda(pep508.Normalize(e.name)), fromConda
		l.add(e)
	}
}
