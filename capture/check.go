package capture

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/schemas"
)

// Finding out which real input the failure needs copies that input, so there is a limit.
const (
	maxTriedBytes  = 1 << 30
	maxTriedInputs = 6
)

// A failure that did not come back gets so many more runs, as far as they fit in the time.
const (
	maxOtherSeeds  = 7
	otherSeedsTime = 4 * time.Second
)

// checker replays a bundle that is about to be written.
type checker struct {
	*request
	contents *bundle.Contents
	inputs   *inputs
	python   string
	// place returns a path of this machine's as the bundle has it.
	place func(string) string
}

func (c checker) replay(ctx context.Context, contents bundle.Contents) (*schemas.Replay, error) {
	b, err := bundle.New(contents, c.key)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	return c.Check(ctx, b, c.python)
}

func (c checker) reproduces(ctx context.Context, contents bundle.Contents) bool {
	run, err := c.replay(ctx, contents)
	return err == nil && run.Verdict == schemas.Reproduced
}

// check returns what to record. Trouble with the check is never a reason to lose the bundle.
func (c checker) check(ctx context.Context) *schemas.Check {
	run, err := c.replay(ctx, *c.contents)
	if err != nil {
		return &schemas.Check{Reason: "It could not run: " + err.Error()}
	}
	check := &schemas.Check{Verdict: run.Verdict, Reason: run.Reason}
	switch run.Verdict {
	case schemas.Reproduced:
		c.dropUnusedStandIns(run)
	case schemas.Passed, schemas.Different:
		if mended := c.dropCoveredFiles(ctx); mended {
			return &schemas.Check{Verdict: schemas.Reproduced, Reason: "The same statement fails in the same way."}
		}
		check.Needs, check.Real = c.neededReal(ctx)
		if check.Needs == nil && c.findSeed(ctx, run) {
			return &schemas.Check{Verdict: schemas.Reproduced, Reason: "The same statement fails in the same way, though not in every run."}
		}
		if check.Needs == nil {
			check.Needs, check.Real = c.usedStandIns(run)
		}
	}
	return check
}

// findSeed runs the bundle with other hash seeds, records one with which the failure comes back, and
// reports whether there is one. The seed may be the cause, or chance may: a bisection tells which.
func (c checker) findSeed(ctx context.Context, missed *schemas.Replay) bool {
	deadline := time.Now().Add(otherSeedsTime - time.Duration(missed.RunSeconds*float64(time.Second)))
	for seed := schemas.DefaultHashSeed + 1; seed <= schemas.DefaultHashSeed+maxOtherSeeds && time.Now().Before(deadline); seed++ {
		other := *c.contents
		other.Description.HashSeed = seed
		if c.reproduces(ctx, other) {
			d := &c.contents.Description
			d.HashSeed = seed
			d.Notes = append(d.Notes, schemas.Note{Kind: schemas.NoteVaries, Text: "The failure did not show in every run on the reporter's machine."})
			return true
		}
	}
	return false
}

// dropUnusedStandIns drops the statements' stand-ins that the check did not use: each reveals
// something about the data. A run that could reach the real data does not show what is unused.
func (c checker) dropUnusedStandIns(run *schemas.Replay) {
	d := &c.contents.Description
	isKept := func(standIn schemas.StandIn) bool { return standIn.Kind == schemas.KeptValue }
	if run.Isolation.Mechanism == "none" || slices.ContainsFunc(d.StandIns, isKept) {
		return
	}
	d.StandIns = slices.DeleteFunc(d.StandIns, func(standIn schemas.StandIn) bool {
		return standIn.Kind == schemas.StatementStandIn && !slices.Contains(run.StandIns, standIn.Name)
	})
}

// syntheticFiles returns this machine's paths of the files that have a stand-in.
func (c checker) syntheticFiles() (files []string) {
	for _, standIn := range c.inputs.standIns {
		if standIn.Kind == schemas.FileStandIn {
			files = append(files, standIn.Name)
		}
	}
	return files
}

// dropCoveredFiles drops the synthetic files whose statements have stand-ins of their own, if the
// failure then comes back, and reports whether it did. A reader's odd options can defeat a synthetic file.
func (c checker) dropCoveredFiles(ctx context.Context) bool {
	covered := slices.DeleteFunc(c.syntheticFiles(), func(file string) bool { return !c.inputs.covered[file] })
	lesser := c.without(covered)
	if len(covered) == 0 || !c.reproduces(ctx, lesser) {
		return false
	}
	for _, file := range covered {
		lesser.Description.LeftOut = append(lesser.Description.LeftOut, c.place(file))
	}
	*c.contents = lesser
	return true
}

// neededReal names the real files that the failure needs, and the flags that would put them in.
func (c checker) neededReal(ctx context.Context) (names, flags []string) {
	for _, file := range c.neededFiles(ctx, slices.Concat(c.syntheticFiles(), c.inputs.leftOut)) {
		names = append(names, c.place(file))
		flags = append(flags, "--include", c.place(file))
	}
	return names, flags
}

// usedStandIns names the variables that a run had made up, and the flags that would put their values in.
func (c checker) usedStandIns(run *schemas.Replay) (names, flags []string) {
	for _, standIn := range c.contents.Description.StandIns {
		used := standIn.Kind == schemas.StatementStandIn && slices.Contains(run.StandIns, standIn.Name)
		if used && len(standIn.Real) > 0 && !slices.Contains(names, standIn.Name) {
			names = append(names, standIn.Name)
			flags = append(flags, standIn.Real...)
		}
	}
	return names, flags
}

// neededFiles returns the fewest real files with which the failure comes back, or nil if they do not bring it back.
func (c checker) neededFiles(ctx context.Context, paths []string) []string {
	var total int64
	all, _ := includedFiles(paths)
	for _, file := range all {
		if info, err := os.Stat(file); err == nil {
			total += info.Size()
		}
	}
	if total > maxTriedBytes {
		return paths
	}
	if len(paths) == 0 || !c.reproduces(ctx, c.withReal(paths)) {
		return nil
	}
	for _, path := range slices.Clone(paths[:min(len(paths), maxTriedInputs)]) {
		fewer := slices.DeleteFunc(slices.Clone(paths), func(other string) bool { return other == path })
		if len(fewer) > 0 && c.reproduces(ctx, c.withReal(fewer)) {
			paths = fewer
		}
	}
	return paths
}

func (c checker) without(paths []string) bundle.Contents {
	contents := *c.contents
	contents.Description.StandIns = slices.DeleteFunc(slices.Clone(contents.Description.StandIns), func(standIn schemas.StandIn) bool {
		return standIn.Kind == schemas.FileStandIn && slices.ContainsFunc(paths, func(path string) bool { return c.place(path) == standIn.Name })
	})
	return contents
}

// withReal returns contents that hold the real files, for a trial that never leaves this machine.
func (c checker) withReal(paths []string) bundle.Contents {
	contents := c.without(paths)
	contents.Files = slices.Clone(contents.Files)
	files, _ := includedFiles(paths)
	for _, file := range files {
		path := c.place(file)
		if !slices.ContainsFunc(c.contents.Files, func(other bundle.File) bool { return strings.EqualFold(other.Path, path) }) {
			contents.Files = append(contents.Files, bundle.File{File: schemas.File{Path: path, Kind: schemas.DataFile}, Source: file})
		}
	}
	return contents
}
