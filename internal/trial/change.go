package trial

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// Change replaces one of the reporter's packages. Exactly one of Requirement, Wheel, Source and ParseError is set.
type Change struct {
	// Name is a package's name, or cuda or cudnn. For a source it may be empty until the source has been built.
	Name string `json:",omitempty"`
	// Requirement is resolved on the index. With Latest, the newest matching release is preferred over the captured one.
	Requirement string `json:",omitempty"`
	Latest      bool   `json:",omitempty"`
	// Wheel is the path of a wheel file.
	Wheel string `json:",omitempty"`
	// Source is code that has to be built. It reaches an installer only as a wheel.
	Source Source `json:",omitzero"`
	// ParseError says why a --with value could not be parsed. Spec.Validate reports it.
	ParseError string `json:",omitempty"`
}

// Release returns a change that installs one version of a package.
func Release(name, version string) Change {
	return Change{Name: name, Requirement: name + "==" + version}
}

// FromSource returns a change that builds and installs a source.
func FromSource(source Source) Change { return Change{Name: source.Name, Source: source} }

// ParseChanges reads the values of --with.
func ParseChanges(texts ...string) (changes []Change) {
	for _, text := range texts {
		change, err := parseChange(text)
		if err != nil {
			change = Change{ParseError: err.Error()}
		}
		changes = append(changes, change)
	}
	return changes
}

var latest = regexp.MustCompile(`^\s*([\w.-]+)\s*(?:==|@)\s*latest$`)

// parseChange reads a requirement, NAME==latest, the path of a wheel or a folder, or NAME @ git+URL@REF.
func parseChange(text string) (Change, error) {
	if source, ok := parseSource(text); ok {
		return FromSource(source), nil
	}
	if strings.HasSuffix(text, ".whl") && !strings.Contains(text, "://") {
		change, err := WheelFile(text)
		if err != nil {
			return change, fmt.Errorf("--with: %w", err)
		}
		return change, nil
	}
	change := Change{Requirement: text}
	if parts := latest.FindStringSubmatch(text); parts != nil {
		change.Requirement, change.Latest = parts[1], true
	}
	parsed, ok := pep508.Parse(change.Requirement)
	if !ok || !parsed.Valid() || strings.ContainsAny(change.Requirement, "\r\n") {
		return Change{}, hint.Add(fmt.Errorf("--with %q is not a requirement, a wheel file or a folder", text),
			"pass a requirement such as numpy==1.26.4, the path of a wheel or a folder, or NAME @ git+URL@REF")
	}
	change.Name = parsed.Name
	return change, nil
}

// WheelFile returns a change that installs the wheel at a path.
func WheelFile(path string) (Change, error) {
	file, err := filepath.Abs(path)
	if err == nil {
		_, err = os.Stat(file)
	}
	if err != nil {
		return Change{}, err
	}
	name, _, ok := pyindex.SplitFileName(filepath.Base(file))
	if !ok {
		return Change{}, fmt.Errorf("%s: a wheel's file name must have the form NAME-VERSION-PYTHON-ABI-PLATFORM.whl", path)
	}
	return Change{Name: name, Wheel: file}, nil
}

// IsSource reports whether the change has to be built.
func (c Change) IsSource() bool { return c.Source != Source{} }

// FromIndex reports whether the change asks an index for a release, rather than naming a file, a URL or a source.
func (c Change) FromIndex() bool { return c.Requirement != "" && !strings.Contains(c.Requirement, "@") }

// Version returns the one version that the change allows, or "".
func (c Change) Version() string {
	parsed, _ := pep508.Parse(c.Requirement)
	if version, exact := strings.CutPrefix(parsed.Specifier, "=="); exact && pep508.Pinnable(c.Name, version) {
		return version
	}
	return ""
}

// ForInstaller returns the change as a requirement for uv.
func (c Change) ForInstaller() string {
	if c.Wheel != "" {
		return c.Name + " @ " + site.FileURL(c.Wheel).String()
	}
	return c.Requirement
}

// Label names the change, without local paths or credentials.
func (c Change) Label() string {
	if c.IsSource() {
		return c.Source.Label()
	}
	label, _, _ := strings.Cut(c.ForInstaller(), " @ ")
	return label
}

// String returns the change as a value of --with.
func (c Change) String() string {
	switch {
	case c.IsSource():
		return c.Source.String()
	case c.Wheel != "":
		return c.Wheel
	case c.Latest:
		return c.Requirement + "==latest"
	}
	return c.Requirement
}

// Texts returns changes as values of --with.
func Texts(changes []Change) (texts []string) {
	for _, change := range changes {
		texts = append(texts, change.String())
	}
	return texts
}
