package export

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/schemas"
)

// platforms are for distributions that an index has for one system only.
var platforms = []struct {
	name   *regexp.Regexp
	marker string
}{
	{regexp.MustCompile(`^(nvidia-.*|triton|cuda-(toolkit|bindings))$`), `sys_platform == 'linux'`},
	{regexp.MustCompile(`^(tensorflow-(macos|metal)|appnope|pyobjc.*)$`), `sys_platform == 'darwin'`},
	{regexp.MustCompile(`^(tensorflow-intel|pywin32.*)$`), `sys_platform == 'win32'`},
}

// pins returns requirements for the packages of the given uses, as any index would have them.
func pins(d schemas.Description, uses ...string) (lines []string) {
	for _, p := range d.Packages {
		if !slices.Contains(uses, p.Use) || p.BundledIn != "" || p.Name == "reprobox" || !pep508.Pinnable(p.Name, p.Version) {
			continue
		}
		line := p.Name + "==" + pep440.Public(p.Version)
		for _, platform := range platforms {
			if platform.name.MatchString(p.Name) {
				line += "; " + platform.marker
			}
		}
		if lines = append(lines, line); p.Name == "tensorflow-macos" {
			lines = append(lines, "tensorflow=="+pep440.Public(p.Version)+"; sys_platform != 'darwin'")
		}
	}
	return lines
}

var minor = regexp.MustCompile(`^\d+\.\d+`)

// Requirements returns the packages that the code needs, at the reporter's versions.
func Requirements(d schemas.Description) string {
	text := comment("For Python " + minor.FindString(d.Fingerprint.Python.Version) + ". The reporter's other packages played no part.")
	for _, conflict := range d.Conflicts {
		text += comment(fmt.Sprintf("%s wants %s%s, and the reporter had another, so install with --no-deps.", conflict.Package, conflict.Requires, conflict.Specifier))
	}
	for _, p := range d.Packages {
		if p.Use != "" && p.Version != pep440.Public(p.Version) {
			text += comment(fmt.Sprintf("The reporter's %s was the build %s.", p.Name, p.Version))
		}
	}
	return text + strings.Join(append(pins(d, schemas.Imported, schemas.Loaded, schemas.Dependency), ""), "\n")
}

// metadata returns the PEP 723 block. Dependencies are constraints, so that each platform takes those it needs.
func metadata(d schemas.Description, extra []string) string {
	list := func(name string, lines []string) string {
		for i := range lines {
			lines[i] = strconv.Quote(lines[i])
		}
		text := "# " + name + " = ["
		for chunk := range slices.Chunk(lines, 4) {
			text += "\n#   " + strings.Join(chunk, ", ") + ","
		}
		return text + "\n# ]\n"
	}
	text := "# /// script\n"
	if version := minor.FindString(d.Fingerprint.Python.Version); version != "" {
		text += fmt.Sprintf("# requires-python = \"==%s.*\"\n", version)
	}
	text += list("dependencies", append(pins(d, schemas.Imported, schemas.Loaded), extra...)) + "# [tool.uv]\n"
	wheels, broken := d, d
	// conda's packages require other things than the wheels do.
	wheels.Packages = slices.DeleteFunc(slices.Clone(d.Packages), func(p schemas.Package) bool { return p.Installer == "conda" })
	text += list("constraint-dependencies", pins(wheels, schemas.Dependency))
	broken.Packages = slices.DeleteFunc(slices.Clone(d.Packages), func(p schemas.Package) bool {
		return !slices.ContainsFunc(d.Conflicts, func(c schemas.Conflict) bool { return c.Requires == p.Name })
	})
	if lines := pins(broken, schemas.Imported, schemas.Loaded, schemas.Dependency); lines != nil {
		text += list("override-dependencies", lines)
	}
	return strings.TrimSuffix(text, "# [tool.uv]\n# constraint-dependencies = [\n# ]\n") + "# ///\n"
}
