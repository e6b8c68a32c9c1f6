// Package freeze reads lists of installed packages, and compares the environments that they describe.
package freeze

import (
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/schemas"
)

var (
	// entry matches a line of pip freeze, pip list, conda list and conda's exports.
	entry   = regexp.MustCompile(`^(?:- +)?(?:[\w-]+::)?([A-Za-z0-9][\w.-]*)(?:\[[\w,. -]*\])?(?:\s*===?\s*|=|\s+)v?(\d[\w.!+-]*)(?:$|[\s=;\\])`)
	address = regexp.MustCompile(`^[A-Za-z0-9][\w.-]* @ (\S+)`)
)

// Parse reads the output of pip freeze, pip list, conda list or conda env export. A line that names no version is passed over.
func Parse(text string) (schemas.LastGood, error) {
	env := schemas.LastGood{Packages: map[string]string{}}
	var listed []struct{ Name, Version string }
	if json.Unmarshal([]byte(text), &listed) == nil {
		text = ""
		for _, each := range listed {
			text += each.Name + "==" + each.Version + "\n"
		}
	}
	for line := range strings.Lines(text) {
		var name, version string
		if parts := entry.FindStringSubmatch(strings.TrimSpace(line)); parts != nil {
			name, version = pep508.Normalize(parts[1]), parts[2]
		} else if parts := address.FindStringSubmatch(strings.TrimSpace(line)); parts != nil {
			if link, err := url.Parse(parts[1]); err == nil {
				name, version, _ = pyindex.SplitFileName(path.Base(link.Path))
			}
		}
		if name == "python" {
			env.Fingerprint.Python.Version = version
		} else if pep508.Pinnable(name, version) {
			env.Packages[frameworks.FromConda(name)] = version
		}
	}
	if len(env.Packages) == 0 {
		return env, errors.New("it names no package with its version, as the output of `pip freeze`, `pip list` or `conda list` would")
	}
	return env, nil
}

// Of returns the environment in which a bundle was captured.
func Of(d schemas.Description) schemas.LastGood {
	env := schemas.LastGood{Time: d.Created, Packages: map[string]string{}, Environment: d.Environment, Fingerprint: d.Fingerprint}
	for _, p := range d.Packages {
		env.Packages[p.Name] = p.Version
	}
	return env
}
