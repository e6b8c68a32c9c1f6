// Package triage answers three questions about one or more bug reports: whether it reproduces, since when, and whether it is fixed.
//
// The result of each step is saved until all steps are done, so a triage that its budget or an error interrupts can resume.
package triage

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/bisection/bisector"
	"github.com/reprobox/reprobox/internal/strategy/shrink"
	"github.com/reprobox/reprobox/schemas"
)

const defaultBudget = 30 * time.Minute

// Options are the flags of `reprobox triage`.
type Options struct {
	// Search holds the repository, the total budget, the progress callbacks and the settings for every run.
	Search bisector.Request
	TextOptions
	// Shrinking holds the output file and the key for the shrunk bundle. If it is nil, nothing is shrunk.
	Shrinking *shrink.Options
	// KeepsFinished also saves a finished result, so that a later call tries only new releases.
	KeepsFinished bool
	// Step is called at the start of each step.
	Step func(name string)
}

// errBudget means that a step ran out of time. Its partial results are kept.
var errBudget = errors.New("the time budget ran out")

// state is what is kept between two calls.
type state struct {
	schemas.Triage
	Done []string
}

type triage struct {
	state
	options  Options
	bisector *bisector.Bisector
	shrinker func(context.Context, shrink.Options) (*schemas.Shrinking, error)
	deadline time.Time
}

// run triages a bundle.
func run(ctx context.Context, b *bundle.Bundle, options Options) (*schemas.Triage, error) {
	deadline := time.Now().Add(options.Search.Budget)
	opened, err := bisector.Open(ctx, b, &options.Search)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	shrinker := func(ctx context.Context, options shrink.Options) (*schemas.Shrinking, error) {
		return shrink.RunOn(ctx, opened.World, b, options)
	}
	return (&triage{options: options, bisector: opened, shrinker: shrinker, deadline: deadline}).run(ctx)
}

func (t *triage) run(ctx context.Context) (*schemas.Triage, error) {
	file, err := t.resume()
	if err != nil {
		return nil, err
	}
	if err := t.forgetIfOutdated(ctx); err != nil {
		return nil, err
	}
	for _, each := range steps {
		if slices.Contains(t.Done, each.name) || !each.applies(t) {
			continue
		}
		if err := t.runStep(ctx, each); err != nil {
			return nil, err
		}
		if err := file.write(t.state); err != nil {
			return nil, err
		}
	}
	// Repeating the triage of a single report starts over. So does an inconclusive replay, since the machine may have been fixed.
	if t.Unfinished == nil && (!t.options.KeepsFinished || t.Replay.Verdict == schemas.Inconclusive) {
		file.remove()
	}
	t.Digest = t.bisector.Bundle.Digest
	Answer(&t.Triage, t.bisector.Bundle.Description)
	return &t.Triage, nil
}

// resume loads the state that an earlier call saved, and returns its file.
func (t *triage) resume() (stateFile, error) {
	search := t.options.Search
	file, err := stateFileFor(t.options.KeepsFinished, t.bisector.Bundle.Digest, search.Spec.Key(), t.bisector.Source, search.Package)
	if earlier := (state{}); err == nil && file.read(&earlier) {
		t.state = earlier
	}
	t.Unfinished = nil
	return file, err
}

// runStep runs a step within the remaining budget. Each step depends on the earlier ones, so none runs after an unfinished step.
func (t *triage) runStep(ctx context.Context, s step) error {
	err := errBudget
	if t.Unfinished == nil && time.Now().Before(t.deadline) {
		t.options.Step(s.label)
		// A search stops by itself at the deadline, and then needs a moment to write up its findings.
		limited, cancel := context.WithDeadlineCause(ctx, t.deadline.Add(s.grace), errBudget)
		defer cancel()
		if err = s.run(t, limited); err != nil && errors.Is(context.Cause(limited), errBudget) {
			err = errBudget
		}
	}
	switch {
	case errors.Is(err, errBudget):
		t.Unfinished = append(t.Unfinished, t.unfinishedParts(s.name)...)
	case err != nil:
		return err
	default:
		t.Done = append(t.Done, s.name)
	}
	return nil
}

// unfinishedParts returns the names to list for an unfinished step. The bisect step finds both the release and the commit.
func (t *triage) unfinishedParts(name string) []string {
	switch {
	case name != "bisect" || t.options.Search.Repo == "":
		return []string{name}
	case t.Bisection != nil && t.Bisection.Outcome == schemas.Found:
		return []string{"commit"}
	}
	return []string{name, "commit"}
}

// timeLeft returns the time that a search may take. It is never zero, which would mean no limit.
func (t *triage) timeLeft() time.Duration { return max(time.Millisecond, time.Until(t.deadline)) }
