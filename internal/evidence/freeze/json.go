package freeze

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var startsAsJSON = regexp.MustCompile(`^\s*(?:\{|\[\s*[{\]])`)

// json reads the lists of pip and conda, a Pipfile.lock, and pandas' report.
func (p *parser) json(file, text string) error {
	var document struct {
		// Packages is the whole of pip's and conda's lists, and a field of micromamba's.
		Packages         []struct{ Name, Version, Channel string }
		Default, Develop map[string]struct{ Version, Markers string }
		System           struct{ Python string }
		Dependencies     map[string]any
	}
	var into any = &document
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		into = &document.Packages
	}
	// pip may print a notice after its list.
	if err := json.NewDecoder(strings.NewReader(text)).Decode(into); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return positionAt(p.Prefix+file, text, 1+strings.Count(text[:max(0, syntax.Offset-1)], "\n")).errorf("%v", err)
		}
		return fmt.Errorf("%s: %w", p.Prefix+file, err)
	}
	at := func(name, version string) position {
		return position{file: p.Prefix + file, text: name + " " + version}
	}
	for _, each := range document.Packages {
		if e := (entry{name: each.Name, version: each.Version, at: at(each.Name, each.Version)}); each.Channel == "" || each.Channel == "pypi" {
			p.add(e)
		} else {
			p.addFromConda(e)
		}
	}
	for _, group := range []map[string]struct{ Version, Markers string }{document.Default, document.Develop} {
		for _, name := range slices.Sorted(maps.Keys(group)) {
			e := entry{name: name, version: strings.TrimLeft(group[name].Version, "="), at: at(name, group[name].Version)}
			if err := p.addIf(e, group[name].Markers); err != nil {
				return err
			}
		}
	}
	if document.System.Python != "" {
		p.IsPartial = true
		p.reported("python", document.System.Python, position{})
		for _, name := range slices.Sorted(maps.Keys(document.Dependencies)) {
			version, _ := document.Dependencies[name].(string)
			p.reported(name, cmp.Or(version, "None"), at(name, version))
		}
	}
	return nil
}
