// Package triage does a maintainer's first look at a bundle: whether it reproduces, since when, and whether it is fixed.
//
// Each step that has ended is kept on disk until all have, so a triage that its budget or an error cuts short goes on from there.
package triage

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/bisection/bisector"
	"github.com/reprobox/reprobox/internal/strategy/shrink"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

const (
	defaultBudget = 30 * time.Minute
	// After this long, there may well be a newer release.
	stateLife = 3 * 24 * time.Hour
)

// Options are the flags of `reprobox triage`.
type Options struct {
	// Search has the repository, the budget for all steps together, the listeners and what applies to every run.
	Search bisector.Request
	// Shrinking has the file and the key for the shrunk bundle.
	Shrinking shrink.Options
	// Step is told of each as it begins.
	Step func(name string)
}

// errBudget ends a step that has kept what it had found.
var errBudget = errors.New("the budget is spent")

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

// Run triages. An error is no finding, and the same call then goes on.
func Run(ctx context.Context, b *bundle.Bundle, options Options) (*schemas.Triage, error) {
	options.Search.Budget = cmp.Or(options.Search.Budget, defaultBudget)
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
		if err := t.take(ctx, each); err != nil {
			return nil, err
		}
		encoded, _ := json.Marshal(t.state) // plain data always encodes
		if err := atomicfile.WriteBytes(file, 0o600, encoded); err != nil {
			return nil, err
		}
	}
	if t.Unfinished == nil {
		_ = os.Remove(file) // asking again is a new experiment
	}
	t.Digest = t.bisector.Bundle.Digest
	Answer(&t.Triage, t.bisector.Bundle.Description)
	return &t.Triage, nil
}

// resume reads what an earlier call has left, and returns the file for that.
func (t *triage) resume() (string, error) {
	home, err := dirs.Home()
	if err != nil {
		return "", err
	}
	// The version keeps a state from being read by a release that would misread it.
	search := t.options.Search
	name := sha256.Sum256(fmt.Appendln(nil, python.Version(), t.bisector.Bundle.Digest, search.Spec.Key(), t.bisector.Source, search.Package))
	file := filepath.Join(home, "triages", fmt.Sprintf("%.10x.json", name))
	if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()) < stateLife {
		data, _ := os.ReadFile(file)
		if json.Unmarshal(data, &t.state) != nil {
			t.state = state{}
		}
	}
	t.Unfinished = nil
	return file, os.MkdirAll(filepath.Dir(file), 0o700)
}

// take runs a step within what is left of the budget. A step depends on those before it, so none runs after one that was cut short.
func (t *triage) take(ctx context.Context, s step) error {
	err := errBudget
	if t.Unfinished == nil && time.Now().Before(t.deadline) {
		t.options.Step(s.doing)
		// A search ends itself at the deadline, and then needs a moment to put its findings into words.
		limited, cancel := context.WithDeadlineCause(ctx, t.deadline.Add(s.grace), errBudget)
		defer cancel()
		if err = s.run(t, limited); err != nil && errors.Is(context.Cause(limited), errBudget) {
			err = errBudget
		}
	}
	switch {
	case errors.Is(err, errBudget):
		t.Unfinished = append(t.Unfinished, t.partsLeft(s.name)...)
	case err != nil:
		return err
	default:
		t.Done = append(t.Done, s.name)
	}
	return nil
}

// partsLeft names an unfinished step. One search finds both the release and the commit.
func (t *triage) partsLeft(name string) []string {
	switch {
	case name != "bisect" || t.options.Search.Repo == "":
		return []string{name}
	case t.Bisection != nil && t.Bisection.Outcome == schemas.Found:
		return []string{"commit"}
	}
	return []string{name, "commit"}
}

// left is the time that a search may take, which is never zero: that would be no limit.
func (t *triage) left() time.Duration { return max(time.Millisecond, time.Until(t.deadline)) }
