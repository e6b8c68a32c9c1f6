package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// NotInstalled diagnoses a missing module that no other release of Python or of the reporter's packages would provide, or returns nil.
// It needs only the facts that a bundle contains.
func NotInstalled(f Facts) *schemas.Diagnosis {
	module, frames := f.Failure.MissingModule, f.Failure.Frames
	if module == "" || len(frames) == 0 || frameworks.PythonWith(module) != "" {
		return nil
	}
	top, _, isPart := strings.Cut(module, ".")
	former, inNamespace := frameworks.FormerProvider(module), false
	for _, p := range f.Packages {
		if site.Provides(p.Modules, module) || p.Name == former {
			return nil
		}
		inNamespace = inNamespace || slices.ContainsFunc(p.Modules, func(other string) bool { return strings.HasPrefix(other, top+".") })
	}
	found := &schemas.Diagnosis{ID: "not-installed", Evidence: []string{fmt.Sprintf("none of the %d installed packages provides %s", len(f.Packages), module)}}
	importer := frames[len(frames)-1]
	switch {
	case former != "":
		found.Summary = fmt.Sprintf("%s is not installed. It comes with older releases of %s.", top, former)
		found.Next = fmt.Sprintf("Install a release of %s that includes %s, or upgrade the package that imports %[2]s.", former, top)
	// A library's own import may be new in this release, and a missing submodule may belong to Python or to the project.
	case importer.Cell == 0 && !importer.Local, isPart && !inNamespace:
		return nil
	default:
		found.Summary = fmt.Sprintf("%s is neither installed nor on the import path.", module)
		found.Next = "Activate the environment that has this module, or install its package. Also check the module's name and the working folder."
	}
	return found
}
