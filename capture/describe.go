package capture

import (
	"context"
	"slices"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/evidence/lastgood"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/schemas"
)

// Describe returns the failure that ended a run or, for a test run, each distinct failure.
// It masks nothing, and makes no synthetic data, fingerprint or bundle. It is exported only for reprobox's own packages.
func Describe(ctx context.Context, result *launch.Result, program schemas.Program) (described []*schemas.Inspection) {
	session, found := result.Session, failureOfRun(result, program)
	// A script's only cell does not show whether the script starts processes, so look for a failed child.
	// Test runs are exempt, because tests start failing processes on purpose.
	if found.Failure == nil && program.Main != nil && len(session.TestOutcomes(1)) == 0 {
		found = session.Ignored(1, nil)
	}
	if found.Failure == nil {
		return nil
	}
	cell := found.Cell
	dists := site.Read(session.Process(cell).Path)
	code := findUserCode(ctx, session, found, dists, otherTests{})
	d := schemas.Description{Source: session.Source, WorkDir: session.WorkDir}
	for file := range code.sources {
		d.Files = append(d.Files, schemas.File{Path: file, Kind: schemas.ModuleFile})
	}
	d.Environment, _ = recordEnvironment(code)
	session.MakePathsPortable(found.Failure, code.has)
	var kernel []string
	if d.Kernel = mayHaveKernel(code, dists) && failsInKernel(code, found.Failure); d.Kernel {
		kernel = kernelModules(code, cell)
	}
	d.Packages, d.Conflicts = freeze(code, cell, dists, nil, kernel)
	if home, err := dirs.Home(); err == nil {
		d.LastGood = lastgood.Find(home, session, cell, found.Child)
	}
	for i, failure := range append([]*schemas.Failure{found.Failure}, otherFailedTests(session, found.Failure)...) {
		if i > 0 {
			session.MakePathsPortable(failure, code.has)
		}
		if !needsLastError(failure) {
			failure.LastError = nil
		}
		d.Failure = *failure
		described = append(described, &schemas.Inspection{Description: d, Cells: cells(session, failure)})
	}
	return described
}

// otherFailedTests returns one failure for each group of tests that fail in the same way, except for the given failure's group.
func otherFailedTests(session *journal.Session, given *schemas.Failure) (failures []*schemas.Failure) {
	if given.Test == "" || given.Cell != 1 {
		return nil
	}
	for _, tests := range session.DistinctFailures() {
		if slices.Contains(tests, given.Test) {
			continue
		}
		like, found := &schemas.Failure{Test: tests[0]}, journal.Innermost{}
		if outer := session.Cells[0].Failure(); outer != nil {
			found = session.Innermost(outer, like)
		}
		if found.Failure == nil || found.Test != like.Test {
			found = session.Ignored(1, like)
		}
		if found.Failure != nil && found.Test == like.Test {
			failures = append(failures, found.Failure)
		}
	}
	return failures
}
