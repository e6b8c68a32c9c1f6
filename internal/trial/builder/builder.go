// Package builder turns a spec's environment into an installation, and repairs an environment that
// a run has shown not to work.
package builder

import (
	"cmp"
	"context"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Builder is one way to get an environment for a trial's code.
type Builder interface {
	// Build returns a trial.UnbuildableError if no installation fits the spec. The caller closes the installation.
	Build(ctx context.Context, spec trial.Spec) (*Installation, error)
	// Repair examines a run that did not fail like the captured one, and says whether the installation is at fault.
	Repair(ctx context.Context, in *Installation, run *schemas.Replay) (Repair, error)
}

// Repair is what to do about a failed run. The zero Repair means that the failure is the code's own.
type Repair struct {
	// Next is a spec that may get past the failure. Every chain of repairs is finite.
	Next *trial.Spec
	// Fault says what is wrong with an installation that cannot be repaired.
	Fault *trial.Explanation
}

// Installation is an environment to run in.
type Installation struct {
	// Spec is the requested spec, plus the repairs that building it needed.
	Spec trial.Spec
	// Notes say how it differs from the reporter's in ways that versions do not show.
	Notes []string
	// Doubt says why a pass in this installation would not be evidence, or is nil.
	Doubt *trial.Explanation
	// Differences lists what differs from the reporter's environment, beyond the versions in Packages.
	Differences []schemas.Difference
	// Python is the interpreter that it is made from, and Executable the program that starts it.
	Python     *pyenv.Interpreter
	Executable string
	Packages   pyenv.Pins
	// Path is where its packages are, and Folders all that a run in it must read.
	Path, Folders []string
	// Site is the path at which a run finds the packages that were installed for it, and Files has their
	// content. Both are unset for an environment that is used as it is.
	Site  string
	Files fs.FS
	// OwnCUDA means that the installation's NVIDIA wheels take priority over the machine's libraries.
	OwnCUDA bool
	// Variables are the environment variables that Python needs to find the installation.
	Variables map[string]string
	// Cached is set for an environment in reprobox's cache.
	Cached *pyenv.Env
	// Container is set for an environment in an image. Executable and Site are then paths inside the image.
	Container *Container
	releases  []func()
	// resolved is Packages as the resolver returned them, before the CUDA wheels were chosen.
	resolved pyenv.Pins
}

// Close lets the cache prune the installation.
func (in *Installation) Close() {
	if in.Cached != nil {
		in.Cached.Close()
	}
	for _, release := range in.releases {
		release()
	}
}

// MissingPackages returns the reporter's packages that provide a module which a run could not import, if the run had none of them.
func MissingPackages(code *trial.Code, run *schemas.Replay) []string {
	for _, module := range missingModules(run.Failure) {
		if names := providers(code, run, module); names != nil {
			return names
		}
	}
	return nil
}

var missingDependency = regexp.MustCompile(`(?i)not (installed|found|available)|\brequires\b`)

// missingModules returns the module that a failure is missing or, if only the message names it, each word that could be its name.
func missingModules(failure *schemas.Failure) []string {
	module := failure.MissingModule
	for _, cause := range failure.Causes { // libraries reword the ImportError of an optional dependency
		if name, ok := strings.CutPrefix(cause.Message, "No module named "); ok {
			module = cmp.Or(module, strings.Trim(name, "'"))
		}
	}
	// A library may look for its optional dependency without importing it, as transformers does for its frameworks.
	sentence, _, _ := strings.Cut(strings.TrimSpace(failure.Message), "\n")
	if module != "" || failure.Type != "ImportError" || !missingDependency.MatchString(sentence) {
		return []string{module}
	}
	var modules []string
	for _, word := range pysource.Words(sentence) {
		modules = append(modules, word, frameworks.FromConda(strings.ToLower(word)))
	}
	return modules
}

func providers(code *trial.Code, run *schemas.Replay, module string) []string {
	installed := func(name string) bool { return run.Packages[name] != "" }
	var names []string
	for _, p := range code.Packages {
		if p.Name == frameworks.Colab {
			continue
		}
		provides := site.Provides(p.Modules, module)
		if provides && (p.BundledIn != "" || installed(p.Name) || slices.ContainsFunc(frameworks.Siblings(p.Name), installed)) {
			return nil
		}
		inNamespace := slices.ContainsFunc(p.Modules, func(m string) bool { return strings.HasPrefix(m, module+".") })
		if (provides || inNamespace) && !installed(p.Name) && p.Name != "reprobox" && pep508.Pinnable(p.Name, p.Version) {
			names = append(names, p.Name)
		}
	}
	return names
}
