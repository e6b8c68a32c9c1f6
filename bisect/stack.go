package bisect

import (
	"context"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// This file tells a framework's bugs from those of the CUDA and the cuDNN that move with it.

// usualCUDA returns where a search's trials get their CUDA if no flag says: on a GPU, each release has its own.
func usualCUDA(options Options, machine trial.Machine) string {
	if !machine.NVIDIA || machine.OS != "linux" || machine.Channel != nil || options.Replay.Device == trial.CPU || options.Images != nil || cuda.IsLibrary(pep508.Normalize(options.Package)) {
		return ""
	}
	return trial.Built
}

// searchEitherStack turns to the reporter's CUDA, if the failure does not show with the release's own.
func (inv *investigation) searchEitherStack(ctx context.Context) (conclusion, error) {
	outcome, err := inv.searchPackages(ctx)
	unseen, is := outcome.(noFailure)
	if err != nil || !is || inv.base.Environment.CUDA == inv.options.Replay.CUDA {
		return outcome, err
	}
	built, q := unseen.badEnd, unseen.badEnd.question
	q.role, q.Spec.Environment.CUDA = reportersCUDA, ""
	if stop, err := inv.establish(ctx, q); err != nil {
		return nil, err
	} else if stop != nil {
		return inv.searchOnHostStack(ctx, unseen)
	}
	captured := inv.examiner.badEnd
	inv.base.Environment.CUDA = ""
	inv.remark(reportersStack{built: built, captured: captured})
	if !built.good() {
		return inv.searchPackages(ctx)
	}
	inv.catalog.follow(captured.stack())
	for _, name := range []string{cuda.CuDNN, cuda.Toolkit} {
		if from, to := built.version(name), captured.version(name); from != to {
			found, err := inv.bisectBetween(ctx, name, from, to, captured.Spec)
			if err != nil {
				return nil, err
			} else if found != nil {
				inv.focus = name
				return located{boundary: *found, culprits: []string{name}}, nil
			}
		}
	}
	return unexplained{built}, nil
}

// searchOnHostStack is the last resort, for versions that have no wheel and that the machine may have.
func (inv *investigation) searchOnHostStack(ctx context.Context, unseen noFailure) (conclusion, error) {
	q := unseen.badEnd.question
	q.role, q.Spec.Environment.CUDA = hostsCUDA, trial.Host
	if end, err := inv.examiner.ask(ctx, q); err != nil || !end.bad() {
		return unseen, err
	}
	inv.base.Environment.CUDA = trial.Host
	inv.remark(hostsStack{})
	outcome, err := inv.searchPackages(ctx)
	if _, cleared := outcome.(noVersion); cleared && unseen.badEnd.good() {
		return unexplained{unseen.badEnd}, err
	}
	return outcome, err
}

func (a *answer) stack() cuda.Stack { return cuda.StackOf(a.run.Packages) }

// libraryOf returns cuda or cudnn for a wheel that is a part of it, or "".
func libraryOf(name string) string {
	switch part, _, is := cuda.PartOf(name); {
	case !is:
		return ""
	case part == cuda.CuDNNPart:
		return cuda.CuDNN
	}
	return cuda.Toolkit
}

// movedLibraries returns those that differ across a boundary, where the code may use them.
func (inv *investigation) movedLibraries(at boundary) []string {
	source := inv.base.Environment.CUDA
	if !inv.examiner.needsGPU && source != trial.Built && source != trial.Captured || cuda.IsLibrary(at.releases.Name) || at.releases.Name == frameworks.Python {
		return nil
	}
	return slices.DeleteFunc([]string{cuda.CuDNN, cuda.Toolkit}, func(name string) bool {
		from, to := at.passing.version(name), at.failing.version(name)
		return from == "" || to == "" || from == to || libraryOf(at.releases.Name) == name
	})
}

// libraryTest is what the cross-tests at a boundary have shown of one library.
type libraryTest struct {
	name, from, to string
	// mixture is the trial that blames or clears it, or nil if none gave an answer.
	mixture *answer
	blamed  bool
	// takesBoth means that the library is blamed, though the passing release passes with either version of it.
	takesBoth bool
}

// crossLibraries runs each side of a boundary with the other's cuDNN, and then with its CUDA, until one is blamed.
//
// The passing release comes first. It is mostly the older one, and a release loads a newer library than its own, but seldom an older one.
func (inv *investigation) crossLibraries(ctx context.Context, at boundary) (tests []libraryTest, err error) {
	for _, name := range inv.movedLibraries(at) {
		test := libraryTest{name: name, from: at.passing.version(name), to: at.failing.version(name)}
		for _, side := range []struct {
			position int
			own      *answer
			version  string
		}{{at.good, at.passing, test.to}, {at.bad, at.failing, test.from}} {
			if cuda.Major(test.from) != cuda.Major(test.to) || test.blamed { // another major has another file name
				break
			}
			q := question{role: crossed, name: at.releases.Name, Point: axis.Point{Label: side.own.Label, Python: side.own.Python}}
			q.Spec = at.releases.Naming(side.position, side.own.Spec).With(trial.Release(name, side.version))
			q.changes = []schemas.Change{{Name: name, From: side.own.version(name), To: side.version}}
			mixture, err := inv.examiner.ask(ctx, q)
			if err != nil {
				return nil, err
			}
			if at.failing.compare(mixture) != search.Skip {
				test.blamed = mixture.good() != side.own.good()
				test.mixture, test.takesBoth = mixture, test.blamed && test.mixture != nil
			}
		}
		if tests = append(tests, test); test.blamed {
			return tests, inv.examiner.confirm(ctx, test.mixture)
		}
	}
	return tests, nil
}

// blameLibrary bisects a library that a cross-test has blamed, beside the release that showed it.
func (inv *investigation) blameLibrary(ctx context.Context, found *located, test libraryTest) error {
	found.culprits = []string{test.name}
	base := test.mixture.Spec.Without(test.name)
	inv.catalog.follow(test.mixture.stack())
	own, err := inv.bisectBetween(ctx, test.name, test.from, test.to, base)
	if own != nil {
		inv.remark(culpritBisected{from: found.boundary, culprit: test.name})
		found.boundary = *own
	}
	return err
}

// walkLibraries goes through cuDNN's older releases and its newer ones, for a failure that needs the GPU.
func (e *exploration) walkLibraries(ctx context.Context) (conclusion, error) {
	stack := e.examiner.badEnd.stack()
	if !e.examiner.needsGPU || stack.CuDNN == "" || e.chosen {
		return nil, nil
	}
	e.catalog.follow(stack)
	for _, c := range []course{{name: cuda.CuDNN}, {name: cuda.CuDNN, newer: true}} {
		// A release refuses a cuDNN from before its own.
		if !c.newer && e.base.Environment.CUDA == trial.Built {
			continue
		}
		if found, err := e.pursue(ctx, c, e.finishing); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}
