package export

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/schemas"
)

// everyUse selects all the packages that the code needs.
var everyUse = []string{schemas.Imported, schemas.Loaded, schemas.Dependency}

// pins returns pinned requirements for the packages with the given uses. Local version labels are dropped, so that any index has them.
func pins(d schemas.Description, uses ...string) (lines []string) {
	for _, p := range d.Packages {
		if !slices.Contains(uses, p.Use) || p.BundledIn != "" || p.Name == "reprobox" || p.Name == frameworks.Colab || !pep508.Pinnable(p.Name, p.Version) {
			continue
		}
		version, platform := pep440.Public(p.Version), frameworks.PlatformOf(p.Name)
		if platform == "" {
			lines = append(lines, p.Name+"=="+version)
			continue
		}
		lines = append(lines, fmt.Sprintf("%s==%s; sys_platform == '%s'", p.Name, version, platform))
		if other := frameworks.Of(p.Name).Substitutes[p.Name]; other != "" {
			lines = append(lines, fmt.Sprintf("%s==%s; sys_platform != '%s'", other, version, platform))
		}
	}
	return lines
}

// acceleratorExtras returns requirements for the frameworks that the reporter installed with an accelerator extra, as in jax[cuda12].
func acceleratorExtras(d schemas.Description) (lines []string) {
	var installed []string
	for _, p := range d.Packages {
		installed = append(installed, p.Name)
	}
	for _, p := range d.Packages {
		if _, asked := frameworks.AcceleratedOf(p.Name).ExtraAmong(installed); asked != "" && p.Use != "" && p.Installer != "conda" {
			lines = append(lines, fmt.Sprintf("%s[%s]; sys_platform == 'linux'", p.Name, asked))
		}
	}
	return lines
}

var minor = regexp.MustCompile(`^\d+\.\d+`)

// Requirements returns the packages that the code needs, at the reporter's versions.
func Requirements(d schemas.Description) string {
	text := comment("For Python " + minor.FindString(d.Fingerprint.Python.Version) + ". Packages that the code did not use are omitted.")
	for _, conflict := range d.Conflicts {
		text += comment(fmt.Sprintf("%s requires %s%s, but the reporter had a different version. Install with --no-deps.", conflict.Package, conflict.Requires, conflict.Specifier))
	}
	for _, p := range d.Packages {
		if p.Use != "" && p.Version != pep440.Public(p.Version) {
			text += comment(fmt.Sprintf("The reporter had the build %s %s.", p.Name, p.Version))
		}
	}
	return text + strings.Join(append(pins(d, everyUse...), ""), "\n")
}

// metadata returns the PEP 723 block. Indirect dependencies are listed as constraints, so that each platform installs only those it needs.
func metadata(d schemas.Description, extra []string) string {
	text := "# /// script\n"
	if version := minor.FindString(d.Fingerprint.Python.Version); version != "" {
		text += fmt.Sprintf("# requires-python = \"==%s.*\"\n", version)
	}
	text += metadataList("dependencies", slices.Concat(pins(d, schemas.Imported, schemas.Loaded), acceleratorExtras(d), extra))

	var wheels, conflicting schemas.Description
	// conda packages have different dependencies from the corresponding wheels.
	wheels.Packages = slices.DeleteFunc(slices.Clone(d.Packages), func(p schemas.Package) bool { return p.Installer == "conda" })
	conflicting.Packages = slices.DeleteFunc(slices.Clone(d.Packages), func(p schemas.Package) bool {
		return !slices.ContainsFunc(d.Conflicts, func(c schemas.Conflict) bool { return c.Requires == p.Name })
	})
	constraints, overrides := pins(wheels, schemas.Dependency), pins(conflicting, everyUse...)
	if len(constraints) > 0 || len(overrides) > 0 {
		text += "# [tool.uv]\n" + metadataList("constraint-dependencies", constraints)
	}
	if len(overrides) > 0 {
		text += metadataList("override-dependencies", overrides)
	}
	return text + "# ///\n"
}

// metadataList returns a TOML array of requirements, as comment lines.
func metadataList(key string, requirements []string) string {
	var quoted []string
	for _, requirement := range requirements {
		quoted = append(quoted, strconv.Quote(requirement))
	}
	text := "# " + key + " = ["
	for chunk := range slices.Chunk(quoted, 4) {
		text += "\n#   " + strings.Join(chunk, ", ") + ","
	}
	return text + "\n# ]\n"
}
