package simulated

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/schemas"
)

// capture simulates the reporter's run, and fills in the bundle.
func (w *World) capture() error {
	if len(w.imports) == 0 {
		return errors.New("the world has no imports line")
	}
	installed := map[string]*release{}
	for _, wanted := range slices.Concat(w.imports, w.loads, w.beside) {
		if err := w.install(installed, wanted); err != nil {
			return err
		}
	}
	uses := map[string]string{}
	for _, wanted := range w.loads {
		uses[wanted.Name] = schemas.Loaded
	}
	for _, wanted := range w.imports {
		uses[wanted.Name] = schemas.Imported
	}
	for _, root := range slices.Concat(w.imports, w.loads) {
		if err := w.addDependencies(installed, uses, installed[root.Name]); err != nil {
			return err
		}
	}

	b := &w.Bundle
	b.Digest, b.Cells = "sha256:simulated", []schemas.Cell{{Number: 1, Outcome: schemas.CellFailed}}
	if w.slow > 0 {
		b.Cells = []schemas.Cell{{Number: 1, Outcome: schemas.CellOK, Code: "prepare()", Seconds: w.slow}, {Number: 2, Outcome: schemas.CellFailed}}
	}
	for _, name := range slices.Sorted(maps.Keys(installed)) {
		p := installed[name].describe()
		p.Use = uses[name]
		b.Packages = append(b.Packages, p)
	}
	reporter := process{packages: installed, python: w.pythons[0] + ".0", variables: b.Environment, gpu: w.gpu, earlierRuns: -1}
	b.Fingerprint = w.fingerprint(reporter)
	b.Failure = *w.raise(usualBug) // if no bug applies, the failure was specific to the reporter's machine
	if failure := w.failure(reporter); failure != nil {
		b.Failure = *failure
	}
	if w.inLastCell(&b.Failure); b.Symptom != nil {
		b.Failure = schemas.Failure{Kind: b.Symptom.Kind, Cell: b.Failure.Cell}
	}
	return nil
}

func (r *release) describe() schemas.Package {
	p := schemas.Package{Name: r.name, Version: r.version, Modules: []string{r.module}, Requires: map[string]string{}}
	for _, other := range r.requires {
		p.Requires[other.Name] = other.Specifier
	}
	return p
}

// install gives the reporter the newest release that meets a requirement, unless the package is already installed.
func (w *World) install(installed map[string]*release, wanted pep508.Requirement) error {
	for _, r := range slices.Backward(w.packages[wanted.Name]) {
		if installed[r.name] == nil && !r.untagged && wanted.Allows(r.version) {
			installed[r.name] = r
		}
	}
	if installed[wanted.Name] == nil {
		return fmt.Errorf("there is no release %s%s", wanted.Name, wanted.Specifier)
	}
	return nil
}

// addDependencies installs what a release imports. What it does not declare counts as loaded.
func (w *World) addDependencies(installed map[string]*release, uses map[string]string, r *release) error {
	for i, other := range slices.Concat(r.requires, r.needs) {
		if uses[other.Name] != "" {
			continue
		}
		uses[other.Name] = schemas.Dependency
		if i >= len(r.requires) {
			uses[other.Name] = schemas.Loaded
		}
		if err := w.install(installed, other); err != nil {
			return err
		}
		if err := w.addDependencies(installed, uses, installed[other.Name]); err != nil {
			return err
		}
	}
	return nil
}

func (w *World) fingerprint(p process) schemas.Fingerprint {
	f := schemas.Fingerprint{OS: schemas.OS{Family: w.platform.OS, Arch: w.platform.Arch}, Python: schemas.Python{Version: p.python}}
	f.Devices = w.cards
	if stack := p.stack(); p.gpu && stack.CuDNN != "" {
		f.Libraries = []schemas.Library{{Name: cuda.Toolkit, Version: stack.CUDA}, {Name: cuda.CuDNN, Version: stack.CuDNN}}
	}
	if p.gpu {
		f.Frameworks = []schemas.Framework{{Name: w.imports[0].Name, Devices: []string{"CPU:0", "GPU:0"}}}
	}
	return f
}
