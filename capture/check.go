package capture

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/schemas"
)

// If the check does not reproduce the failure, it tries up to maxOtherSeeds other hash seeds within otherSeedsTime.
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
	// journal is the journal's folder.
	journal string
	masker  *redact.Masker
	// bundlePath converts a local path to its form in the bundle.
	bundlePath func(string) string
	// names and prompts record what masking has changed in the code's inputs.
	names   *maskedNames
	prompts maskedPrompts
	sources quotes.Sources
	// reachesData means that even a sandboxed run may be able to read real data.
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

// adopt replaces the bundle's contents with other if other reproduces the failure, and reports whether it does.
func (c checker) adopt(ctx context.Context, other bundle.Contents) bool {
	run, err := c.replay(ctx, other)
	if err != nil || run.Verdict != schemas.Reproduced {
		return false
	}
	*c.contents = other
	c.noteRun(run)
	return true
}

// noteRun keeps a run's output as evidence of which words are not private data. A run that could read the real data is no such evidence.
// Its reason may quote that data, so the reason is cut where the quotation starts, and its hints are dropped.
func (c checker) noteRun(run *schemas.Replay) {
	if !c.reachesData && run.Isolation.Mechanism != "none" {
		*c.checked = checkedRunOf(run)
	} else if at := startsQuote.FindStringIndex(run.Reason); at != nil && run.Verdict != "" && !c.NoMaskData {
		run.Reason, run.Hints = run.Reason[:at[0]]+".", nil
	}
}

var startsQuote = regexp.MustCompile(`: | is (true|false), with `)

// check replays the bundle and returns the result to store in it. A problem with the check never prevents the bundle from being written.
func (c checker) check(ctx context.Context) *schemas.Check {
	run, err := c.replay(ctx, *c.contents)
	switch {
	case errors.Is(err, context.Canceled):
		return &schemas.Check{Reason: "The check was interrupted."}
	case err != nil:
		return &schemas.Check{Reason: "The check could not run: " + err.Error()}
	}
	c.noteRun(run)
	check := &schemas.Check{Verdict: run.Verdict, Reason: hint.Join(run.Reason, run.Hints...), CellsLeftOut: run.CellsLeftOut}
	if run.Point != nil && run.Point.OtherPrograms == nil { // other programs are identified by their arguments, which may be private
		check.Point = run.Point
	}
	if c.symptom != nil && run.Verdict == schemas.Reproduced {
		check.Reason = "The code runs, and its symptom can be measured." // the run's own reason contains values
	}
	switch missing := c.explainMissingInput(run); {
	case run.Verdict == schemas.Reproduced:
		c.dropUnusedStandIns(run)
	case missing != "":
		check.Reason = missing
	case run.Verdict == "" || run.Verdict == schemas.Inconclusive && run.Failure == nil:
	case c.differsInData(ctx, run) || c.restoreNames(ctx, run) || c.dropCoveredFiles(ctx) || c.addKernel(ctx) || c.restorePrompts(ctx, run):
		return &schemas.Check{Verdict: schemas.Reproduced, Reason: "The same statement fails in the same way."}
	case c.advisePrompts(ctx, check, run) || c.advise(ctx, check, run) || run.Verdict == schemas.Inconclusive:
	case c.findSeed(ctx, run):
		return &schemas.Check{Verdict: schemas.Reproduced, Reason: "The same statement fails in the same way, though not in every run."}
	case len(c.contents.Description.Downloads) > 0 && run.Verdict == schemas.Different:
		check.Reason = hint.Join(run.Reason+" A possible cause is that the check does not download the files that the code downloads.",
			"tell the maintainer to replay the bundle with --allow-download")
	case slices.ContainsFunc(c.contents.Description.Masked, redact.ChangesValue):
		check.Reason = hint.Join(run.Reason+" A possible cause is that masking has changed the code.",
			"run `reprobox inspect` on the bundle to see the masked code")
	}
	return check
}

// differsInData reports whether a run's error matches the captured error once the data in the captured message
// is masked, which is the form that a maintainer will replay.
func (c checker) differsInData(ctx context.Context, run *schemas.Replay) bool {
	captured := &c.contents.Description.Failure
	if run.Failure == nil || run.Failure.Type != captured.Type || !reachedFailurePoint(captured, run.Failure) {
		return false
	}
	masked, differs := c.withMaskedMessages(*c.contents, c.sources, *c.checked)
	return differs && c.reproduces(ctx, masked)
}

// addKernel marks the bundle as needing a Jupyter kernel if the failure reproduces in one, and reports whether it does.
func (c checker) addKernel(ctx context.Context) bool {
	if c.inputs.withKernel == nil {
		return false
	}
	other := *c.contents
	other.Description = withKernel(other.Description, c.inputs.withKernel)
	return c.adopt(ctx, other)
}

// findSeed replays the bundle with other hash seeds, records the first that reproduces the failure, and reports whether it found one.
// The failure may depend on the seed or may just be flaky; a bisection determines which.
func (c checker) findSeed(ctx context.Context, missed *schemas.Replay) bool {
	deadline := time.Now().Add(otherSeedsTime - time.Duration(missed.RunSeconds*float64(time.Second)))
	for seed := schemas.DefaultHashSeed + 1; seed <= schemas.DefaultHashSeed+maxOtherSeeds && time.Now().Before(deadline); seed++ {
		other := *c.contents
		other.Description.HashSeed = seed
		if c.adopt(ctx, other) {
			d := &c.contents.Description
			d.Notes = append(d.Notes, schemas.Note{Kind: schemas.NoteVaries, Text: "The failure did not occur in every run on the reporter's machine."})
			return true
		}
	}
	return false
}

// dropUnusedStandIns drops the synthetic statement results that the check did not use, because each reveals something about the data.
// An unsandboxed run could read the real data, so it does not show which results are unused.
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

// syntheticFiles returns the local paths of the files that a replay replaces with synthetic data.
func (c checker) syntheticFiles() (files []string) {
	for _, standIn := range c.inputs.standIns {
		if standIn.Kind == schemas.FileStandIn {
			files = append(files, standIn.Name)
		}
	}
	return files
}

// dropCoveredFiles drops the synthetic files that are read by statements with synthetic results of their own, if the failure then
// reproduces, and reports whether it did. Code that reads a file with unusual options may fail to parse the synthetic file.
func (c checker) dropCoveredFiles(ctx context.Context) bool {
	covered := slices.DeleteFunc(c.syntheticFiles(), func(file string) bool { return !c.inputs.covered[file] })
	redact.Strings(&covered, c.nameInBundle)
	if len(covered) == 0 || !c.adopt(ctx, c.without(covered)) {
		return false
	}
	c.contents.Description.LeftOut = slices.Concat(c.contents.Description.LeftOut, covered)
	return true
}

// nameInBundle returns the name that the bundle uses for a local file that it does not include.
func (c checker) nameInBundle(file string) string { return c.names.masked(c.bundlePath(file)) }

// without returns the contents without the synthetic files of the given names, which are names in the bundle.
func (c checker) without(names []string) bundle.Contents {
	contents := *c.contents
	contents.Description.StandIns = slices.DeleteFunc(slices.Clone(contents.Description.StandIns), func(standIn schemas.StandIn) bool {
		return standIn.Kind == schemas.FileStandIn && slices.Contains(names, standIn.Name)
	})
	return contents
}
