package conclude

import (
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file separates a framework's bugs from bugs in the CUDA and cuDNN versions that change with it.

// libraryOf returns cuda or cudnn for the name of a wheel that is part of that library, or "".
func libraryOf(name string) string {
	switch part, _, is := cuda.PartOf(name); {
	case !is:
		return ""
	case part == cuda.CuDNNPart:
		return cuda.CuDNN
	}
	return cuda.Toolkit
}

// movedLibraries returns which of cuDNN and CUDA differ across a boundary, if the code may use them.
func (j *judge) movedLibraries(b *Boundary) []string {
	source, own := j.e.Base.Environment.CUDA, b.Releases.Name
	if !j.e.UsedGPU() && source != trial.Built && source != trial.Captured || cuda.IsLibrary(own) || own == frameworks.Python {
		return nil
	}
	return slices.DeleteFunc([]string{cuda.CuDNN, cuda.Toolkit}, func(name string) bool {
		from, to := b.Passing.Version(name), b.Failing.Version(name)
		return from == "" || to == "" || from == to || libraryOf(own) == name
	})
}

// crossLibraries runs each side of a boundary with the other side's cuDNN, and then with its CUDA.
// It returns the test that blames a library, or nil.
//
// The passing release is tried first.
// It is usually the older one, and a release can load a newer library than it was built against, but seldom an older one.
func (j *judge) crossLibraries(b *Boundary) *LibraryTest {
	for _, name := range j.movedLibraries(b) {
		test := LibraryTest{Name: name, From: b.Passing.Version(name), To: b.Failing.Version(name)}
		for _, side := range []struct {
			position int
			own      *ledger.Result
			version  string
		}{{b.Good, b.Passing, test.To}, {b.Bad, b.Failing, test.From}} {
			if cuda.Major(test.From) != cuda.Major(test.To) || test.Blamed { // the library's file name differs between major versions
				break
			}
			t := crossed(b, side.own)
			t.Spec = b.Releases.WithRelease(side.position, side.own.Spec).With(trial.Release(name, side.version))
			t.Changes = []schemas.Change{{Name: name, From: side.own.Version(name), To: side.version}}
			if mixture := j.ask(t); mixture != nil && boundary.Like(b.Failing)(mixture) != search.Skip {
				test.Blamed = mixture.Passes() != side.own.Passes()
				test.Mixture, test.TakesBoth = mixture, test.Blamed && test.Mixture != nil
			}
		}
		if b.Libraries = append(b.Libraries, test); test.Blamed {
			return &test
		}
	}
	return nil
}

// blameLibrary bisects a library that a cross-test has blamed, using the framework release of that cross-test.
func (j *judge) blameLibrary(b *Boundary, test LibraryTest) *Boundary {
	b.Culprits = []string{test.Name}
	h, listed := j.q.Catalog.LibraryHistory(test.Name, test.To, test.Mixture.Stack())
	if found, movesAlone := j.bisectCulprit(h, listed, test.From, test.Mixture.Spec.Without(test.Name)); movesAlone {
		return foundVia(found, b)
	}
	j.repeat(test.Mixture, 1+j.Confirmations)
	return b
}

// byReportersCUDA concludes for a failure that reproduces with the reporter's CUDA, but not with the CUDA that the release was built
// against. It reports false for any other failure.
func (j *judge) byReportersCUDA() bool {
	end := j.e.BadEnd
	if !j.Built.Passes() || end.Kind != ledger.ReportersCUDA {
		return false
	}
	for _, name := range []string{cuda.CuDNN, cuda.Toolkit} {
		h, listed := j.q.Catalog.LibraryHistory(name, end.Version(name), end.Stack())
		found, movesAlone := j.bisectCulprit(h, listed, j.Built.Version(name), end.Spec)
		if !movesAlone {
			continue
		}
		if j.likely(found); found != nil && found.Narrowed {
			found.Culprits = []string{name}
			j.prove(found)
		}
		return true
	}
	j.unattributed(j.Built, end)
	return true
}
