package simulated

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file runs all of the code, as `pin` does with the user's project.

// RunWhole runs the code with some of the reporter's packages changed.
func (w *World) RunWhole(ctx context.Context, whole trial.Whole, _ trial.Progress) (*trial.WholeRun, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	spec := whole.Spec()
	in, err := w.builder(trial.CodeOf(&w.Bundle), spec).Build(ctx, spec)
	if err != nil {
		return nil, err
	}
	run := &trial.WholeRun{Python: pyenv.Minor(in.Python.Version), Packages: map[string]string{}, LastCell: len(w.Bundle.Cells), Seconds: w.seconds}
	for _, p := range w.Bundle.Packages {
		run.Packages[p.Name] = p.Version
	}
	maps.Copy(run.Packages, in.Packages.Versions())
	failing, err := w.failingWith(run.Packages, run.Python)
	switch {
	case err != nil:
		return nil, err
	case failing != nil:
		run.Failures = []trial.Failure{{Inspection: &failing.Bundle}}
		w.runs.views.Store(&failing.Bundle, failing)
	case w.endless && whole.StopAfter == 0:
		<-ctx.Done()
		return nil, ctx.Err()
	case w.endless:
		run.Stopped, run.Seconds = true, whole.StopAfter.Seconds()
	}
	return run, nil
}

// Of returns the world in which one of RunWhole's failures is the captured one.
func (w *World) Of(failure *schemas.Inspection) *World {
	view, _ := w.runs.views.Load(failure)
	return view.(*World)
}

// Works reports whether packages meet each other's requirements, and the code has no failure with them.
// It does not use the resolver, so it is an independent check of a strategy.
func (w *World) Works(packages map[string]string, python string) bool {
	p := w.processWith(packages, python)
	for _, r := range p.packages {
		if !w.installable(r, python, false) || slices.ContainsFunc(r.requires, func(wanted pep508.Requirement) bool { return !wanted.Allows(packages[wanted.Name]) }) {
			return false
		}
	}
	return w.failure(p) == nil && !slices.ContainsFunc(w.then, func(b bug) bool { return allHold(b.conditions, p) })
}

func (w *World) processWith(packages map[string]string, python string) process {
	p := process{packages: map[string]*release{}, python: python + ".0", variables: w.Bundle.Environment, state: fmt.Sprint(packages, python)}
	for name, version := range packages {
		p.packages[name] = w.find(name, version)
	}
	p.earlierRuns = w.count(p.state)
	return p
}

// failingWith returns the world of a reporter who had the given packages.
// Its captured failure is the first failure with those packages. It returns nil if the code does not fail.
func (w *World) failingWith(packages map[string]string, python string) (*World, error) {
	view, p := *w, w.processWith(packages, python)
	at := slices.IndexFunc(w.then, func(b bug) bool { return allHold(b.conditions, p) })
	switch failure := w.failure(p); {
	case failure != nil && failure.Frames[0].Line == importLine:
		view.bugs, view.later = nil, slices.Concat(w.bugs, w.then)
	case failure != nil:
		view.later = w.then
	case at >= 0:
		view.earlier, view.bugs, view.later = slices.Concat(w.bugs, w.then[:at]), w.then[at:at+1], w.then[at+1:]
	default:
		return nil, nil
	}
	exactly := func(names []pep508.Requirement) (pins []pep508.Requirement) {
		for _, each := range names {
			pins = append(pins, pep508.Requirement{Name: each.Name, Specifier: "==" + packages[each.Name]})
		}
		return pins
	}
	view.imports, view.loads, view.beside = exactly(w.imports), exactly(w.loads), nil
	for name := range packages {
		view.beside = append(view.beside, exactly([]pep508.Requirement{{Name: name}})...)
	}
	view.pythons = append([]string{python}, slices.DeleteFunc(slices.Clone(w.pythons), func(other string) bool { return other == python })...)
	view.Bundle.Packages = nil
	return &view, view.capture()
}
