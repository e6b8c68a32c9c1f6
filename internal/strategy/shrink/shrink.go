// Package shrink deletes from a bundle all that its failure does not need, with a trial after each deletion.
//
// It has no theory of what code does, since a statement can matter in ways that no analysis sees.
package shrink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/internal/trial/runner/dispatch"
	"github.com/reprobox/reprobox/schemas"
)

const defaultLimit = 10 * time.Minute

// Options are the flags of `reprobox shrink`.
type Options struct {
	Output string
	// Base is the spec in which the bundle fails.
	Base trial.Spec
	// Good holds the changes with which the result must still pass.
	Good []trial.Change
	// Limit ends the search, with the best result until then. By default it is ten minutes.
	Limit time.Duration
	// Jobs is how many trials may run at once.
	Jobs int
	Key  *bundle.Key
	// Progress is told of each smaller result.
	Progress func(schemas.Extent)
}

// Run writes the smallest bundle that it finds. After an error or at the time limit, the same call
// resumes from the trials that had ended.
func Run(ctx context.Context, b *bundle.Bundle, options Options) (*schemas.Shrinking, error) {
	machines, err := dispatch.New(b)
	if err != nil {
		return nil, err
	}
	defer machines.Close()
	for _, with := range []*[]trial.Change{&options.Base.Environment.With, &options.Good} {
		if *with, err = machines.Pin(ctx, *with, trial.Progress{}); err != nil {
			return nil, err
		}
	}
	if options.Base.Limits.Trusted, err = machines.Trusts(options.Base); err != nil {
		return nil, err
	}
	return RunOn(ctx, machines, b, options)
}

// RunOn is Run for a caller that has a runner, and has settled the options' sources and trust.
func RunOn(ctx context.Context, machines trial.Runner, b *bundle.Bundle, options Options) (*schemas.Shrinking, error) {
	started := time.Now()
	dir, err := os.MkdirTemp("", "reprobox-shrink-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	parent, err := b.Unpack(dir)
	if err != nil {
		return nil, err
	}
	s := &shrinker{python: pyreader.New(b.Fingerprint.Python.Version), deadline: started.Add(cmp.Or(options.Limit, defaultLimit)), progress: options.Progress}
	parent.Description.Failure = trial.CodeOf(&b.Inspection).Failure
	options.Base.Controlled = true
	if s.best, s.outlines, err = layOut(ctx, s.python, parent); err != nil {
		return nil, err
	}
	result := &schemas.Shrinking{Path: options.Output, Parent: b.Digest, Before: s.extent()}

	if b.Symptom.Compares() && len(options.Good) == 0 {
		return nil, errors.New("any code has some value, time and memory, so shrink needs the other side: give --good with the last good release, which bisect finds")
	}
	limited := &timeLimited{Runner: machines}
	runner := measure.Around(limited, b.Symptom)
	// The parent's own runs are never taken from a record: they show that the machine is still as it was.
	first, err := runner.Run(ctx, options.Base, trial.Progress{})
	if err != nil {
		return nil, err
	}
	// A deletion can make a loop endless.
	if s.best.Failure.Kind != schemas.Hang {
		limited.timeout = time.Duration((5 + 4*first.RunSeconds) * float64(time.Second))
	}
	if err := s.aimAt(ctx, runner, first, options); err != nil {
		return nil, err
	}
	record, err := openRecord(b.Digest, options, first)
	if err != nil {
		return nil, err
	}
	s.lab = lab.New(runner, lab.Options{Jobs: options.Jobs, Alone: b.Symptom.IsCost(), Record: record})
	s.lab.Calibrate(s.failing, first)
	result.Complete, err = s.run(ctx)
	s.lab.Close()
	record.Keep()
	if err != nil {
		return nil, err
	}

	small, masker := contents(s.best, parent, b), outgoing.MaskerFor(b)
	switch {
	case first.Reworded && first.PrivateInputs != nil: // this machine's words may quote them
		small.Description.Failure.Message = parent.Description.Failure.Message
	case first.Reworded:
		small.Description.Failure.Message = masker.Text(small.Description.Failure.Message)
	}
	if err := outgoing.Check(masker, small); err != nil {
		return nil, err
	}
	written, err := bundle.Write(options.Output, small, options.Key)
	if err != nil {
		return nil, err
	}
	if result.Complete {
		record.Finish()
	}
	result.Digest, result.Cells, result.After, result.Trials = written.Digest, written.Cells, s.extent(), s.trials
	result.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return result, nil
}

// layOut returns a bundle's code with its modules' texts at hand, and each %%time cell as its body.
func layOut(ctx context.Context, python reader, parent bundle.Contents) (*trial.Code, outlines, error) {
	code := &trial.Code{Description: parent.Description, Cells: slices.Clone(parent.Cells), Modules: map[string][]byte{}}
	for _, file := range parent.Files {
		if !file.IsPython() {
			continue
		}
		data, err := os.ReadFile(file.Source)
		if err != nil {
			return nil, nil, err
		}
		code.Modules[file.Path] = data
	}
	all, err := outline(ctx, python, code, nil)
	for t, each := range all {
		if t.cell != 0 {
			all[t] = each.Untimed()
			t.set(code, all[t].Code)
		}
	}
	return code, all, err
}

func openRecord(digest string, options Options, first *schemas.Replay) (*lab.Record, error) {
	home, err := dirs.Home()
	if err != nil {
		return nil, err
	}
	search := lab.Search{Digest: digest, Base: options.Base, Wheels: trial.Texts(options.Good), Installed: first.Packages, Question: options.Good}
	return lab.OpenRecord(filepath.Join(home, "shrinks"), search)
}

// aimAt takes the parent's own run for the failure to keep, and checks that there is one.
func (s *shrinker) aimAt(ctx context.Context, runner trial.Runner, first *schemas.Replay, options Options) error {
	if first.Verdict != schemas.Reproduced {
		return fmt.Errorf("the bundle does not reproduce its failure here, so there is nothing to keep (%s). %s", first.Verdict, first.Reason)
	}
	s.failing, s.match = options.Base, first.Match
	if first.Reworded {
		s.best.Failure.Message, s.match = first.Failure.Message, schemas.Exact
	}
	if len(options.Good) == 0 {
		if first.Failure != nil && first.Failure.Kind == schemas.Expectation {
			s.values = first.Failure.Message
		}
		return nil
	}
	passing := s.failing
	passing.Environment.With, passing.Point, passing.Margin = options.Good, first.Point, 1
	if s.best.Symptom.Compares() {
		passing.Against = &s.failing
	}
	good, err := runner.Run(ctx, passing, trial.Progress{})
	if err != nil {
		return err
	}
	if !good.IsGood() {
		return fmt.Errorf("with --good %s the bundle does not pass (%s). %s", strings.Join(trial.Texts(options.Good), " "), good.Verdict, good.Reason)
	}
	s.passing = &passing
	if good.Measure != nil {
		s.ratio = math.Sqrt(good.Measure.Ratio)
	}
	return nil
}

// contents is what a bundle of some code holds. The files that are not its modules come from its parent.
func contents(code *trial.Code, parent bundle.Contents, b *bundle.Bundle) bundle.Contents {
	c := bundle.Contents{Description: code.Description, Cells: code.Cells}
	c.Description.Parent, c.Description.Created = b.Digest, time.Now().UTC().Truncate(time.Second)
	var signers []string
	for _, signer := range b.Signers {
		signers = append(signers, signer.ID)
	}
	c.Description.Authors = append(slices.Clone(trust.Authors(b.Description)), signers)
	c.Description.Check = &schemas.Check{Verdict: schemas.Reproduced, Reason: "It was replayed as it was shrunk."}
	for _, file := range parent.Files {
		if file.Kind != schemas.LogFile && !slices.Contains(code.Files, file.File) {
			continue
		}
		if file.IsPython() {
			file.Source, file.Data = "", code.Modules[file.Path]
		}
		c.Files = append(c.Files, file)
	}
	return c
}
