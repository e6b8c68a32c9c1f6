package capture

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/schemas"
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
	// journal is its folder.
	journal string
	masker  *redact.Masker
	// place returns a path of this machine's as the bundle has it.
	place func(string) string
	// names and prompts are what masking has changed for the code.
	names   *maskedNames
	prompts maskedPrompts
	sources quotes.Sources
	// reachesData means that even an isolated run may read real data.
	reachesData bool
	checked     *checkedRun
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

// adopt makes other contents the bundle's if the failure comes back with them, and reports whether it does.
func (c checker) adopt(ctx context.Context, other bundle.Contents) bool {
	run, err := c.replay(ctx, other)
	if err != nil || run.Verdict != schemas.Reproduced {
		return false
	}
	*c.contents = other
	c.noteRun(run)
	return true
}

// noteRun keeps what a run said, as evidence of what is no data. One that could reach the data is
// no such evidence, and its reason ends where it begins to quote.
func (c checker) noteRun(run *schemas.Replay) {
	if !c.reachesData && run.Isolation.Mechanism != "none" {
		*c.checked = checkedRunOf(run)
	} else if at := startsQuote.FindStringIndex(run.Reason); at != nil && run.Verdict != "" && !c.NoMaskData {
		run.Reason = run.Reason[:at[0]] + "."
	}
}

var startsQuote = regexp.MustCompile(`: | is (true|false), with `)

// check returns what to record. Trouble with the check is never a reason to lose the bundle.
func (c checker) check(ctx context.Context) *schemas.Check {
	run, err := c.replay(ctx, *c.contents)
	switch {
	case errors.Is(err, context.Canceled):
		return &schemas.Check{Reason: "It was interrupted."}
	case err != nil:
		return &schemas.Check{Reason: "It could not run: " + err.Error()}
	}
	c.noteRun(run)
	check := &schemas.Check{Verdict: run.Verdict, Reason: run.Reason, CellsLeftOut: run.CellsLeftOut}
	if run.Point != nil && run.Point.OtherPrograms == nil { // those are known by their arguments, which may be private
		check.Point = run.Point
	}
	if c.symptom != nil && run.Verdict == schemas.Reproduced {
		check.Reason = "The code runs, and gives a reading." // the run's own reason has values
	}
	switch lacking := c.explain(run); {
	case run.Verdict == schemas.Reproduced:
		c.dropUnusedStandIns(run)
	case lacking != "":
		check.Reason = lacking
	case run.Verdict == "" || run.Verdict == schemas.Inconclusive && run.Failure == nil:
	case c.differsInData(ctx, run) || c.restoreNames(ctx, run) || c.dropCoveredFiles(ctx) || c.addKernel(ctx) || c.restorePrompts(ctx, run):
		return &schemas.Check{Verdict: schemas.Reproduced, Reason: "The same statement fails in the same way."}
	case c.advisePrompts(ctx, check, run) || c.advise(ctx, check, run) || run.Verdict == schemas.Inconclusive:
	case c.findSeed(ctx, run):
		return &schemas.Check{Verdict: schemas.Reproduced, Reason: "The same statement fails in the same way, though not in every run."}
	case len(c.contents.Description.Downloads) > 0 && run.Verdict == schemas.Different:
		check.Reason += " The check does without the code's downloads, which may be why. A maintainer can fetch them, with --allow-download."
	case slices.ContainsFunc(c.contents.Description.Masked, redact.ChangesValue):
		check.Reason += " Masking has changed the code, which may be why: `reprobox inspect` shows where."
	}
	return check
}

// differsInData reports whether a run's error is the captured one once the data in that is masked, as it will be for a maintainer.
func (c checker) differsInData(ctx context.Context, run *schemas.Replay) bool {
	captured := &c.contents.Description.Failure
	if run.Failure == nil || run.Failure.Type != captured.Type || !cameAsFar(captured, run.Failure) {
		return false
	}
	masked, differs := c.withMaskedMessages(*c.contents, c.sources, *c.checked)
	return differs && c.reproduces(ctx, masked)
}

// addKernel gives the bundle its kernel if the failure comes back with that, and reports whether it does.
func (c checker) addKernel(ctx context.Context) bool {
	if c.inputs.withKernel == nil {
		return false
	}
	other := *c.contents
	other.Description = withKernel(other.Description, c.inputs.withKernel)
	return c.adopt(ctx, other)
}

// findSeed runs the bundle with other hash seeds, records one with which the failure comes back, and
// reports whether there is one. The seed may be the cause, or chance may: a bisection tells which.
func (c checker) findSeed(ctx context.Context, missed *schemas.Replay) bool {
	deadline := time.Now().Add(otherSeedsTime - time.Duration(missed.RunSeconds*float64(time.Second)))
	for seed := schemas.DefaultHashSeed + 1; seed <= schemas.DefaultHashSeed+maxOtherSeeds && time.Now().Before(deadline); seed++ {
		other := *c.contents
		other.Description.HashSeed = seed
		if c.adopt(ctx, other) {
			d := &c.contents.Description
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
		unused := !slices.Contains(run.StandIns, standIn.Name) && !slices.Contains(run.CellsLeftOut, standIn.Cell)
		return standIn.Kind == schemas.StatementStandIn && unused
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
	redact.Strings(&covered, c.nameInBundle)
	if len(covered) == 0 || !c.adopt(ctx, c.without(covered)) {
		return false
	}
	c.contents.Description.LeftOut = slices.Concat(c.contents.Description.LeftOut, covered)
	return true
}

// nameInBundle returns the name that the bundle has for a file of this machine's that stays here.
func (c checker) nameInBundle(file string) string { return c.names.masked(c.place(file)) }

// without returns the contents less the stand-ins of some files, which are named as the bundle has them.
func (c checker) without(names []string) bundle.Contents {
	contents := *c.contents
	contents.Description.StandIns = slices.DeleteFunc(slices.Clone(contents.Description.StandIns), func(standIn schemas.StandIn) bool {
		return standIn.Kind == schemas.FileStandIn && slices.Contains(names, standIn.Name)
	})
	return contents
}
