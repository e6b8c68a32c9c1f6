// Package shrink deletes from a bundle all that its failure does not need, replaying after each deletion.
//
// It has no theory of what code does, since a statement can matter in ways that no analysis sees.
package shrink

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/replay"
	"github.com/reprobox/reprobox/schemas"
)

// Options are the flags of `reprobox shrink`.
type Options struct {
	Output string
	// Good holds requirements with which the result must still pass.
	Good []string
	// Limit ends the search, with the best result until then.
	Limit  time.Duration
	Replay replay.Options
	Key    *bundle.Key
	// Progress is told of each smaller result.
	Progress func(schemas.Extent)
}

var errTime = errors.New("out of time")

type shrinker struct {
	Options
	ctx      context.Context
	session  *replay.Session
	deadline time.Time
	trials   int
	// best fails as the parent does. Until the end its deleted lines and cells are blank, so that
	// the failure keeps its place.
	best draft
	// first is the parent's own replay.
	first *schemas.Replay
}

// Run writes the smallest bundle that it finds.
func Run(ctx context.Context, b *bundle.Bundle, options Options) (*schemas.Shrinking, error) {
	started := time.Now()
	dir, err := os.MkdirTemp("", "reprobox-shrink-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	s := &shrinker{Options: options, ctx: ctx, deadline: started.Add(options.Limit)}
	if s.best, err = newDraft(b, dir); err != nil {
		return nil, err
	}
	if s.session, err = replay.NewSession(b); err != nil {
		return nil, err
	}
	defer s.session.Close()
	result := &schemas.Shrinking{Path: options.Output, Parent: b.Digest, Before: s.best.extent()}
	if err := s.start(); err != nil {
		return nil, err
	}
	for before := (schemas.Extent{}); err == nil && before != s.best.extent(); {
		before = s.best.extent()
		for _, step := range []func() error{s.cells, s.statements, s.inputs, s.packages} {
			if err == nil {
				err = step()
			}
		}
	}
	if result.Complete = err == nil; err != nil && !errors.Is(err, errTime) {
		return nil, err
	}
	s.deadline = time.Time{}
	// Code that reads its own line numbers, or In and Out, can tell the difference.
	if _, err := s.try(s.best.compact(), nil); err != nil {
		return nil, err
	}
	final := s.best.contents()
	final.Description.Parent, final.Description.Created = b.Digest, time.Now().UTC().Truncate(time.Second)
	final.Description.Check = &schemas.Check{Verdict: schemas.Reproduced, Reason: "It was replayed as it was shrunk."}
	written, err := bundle.Write(options.Output, final, options.Key)
	if err != nil {
		return nil, err
	}
	result.Digest, result.Cells, result.After, result.Trials = written.Digest, written.Cells, s.best.extent(), s.trials
	result.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return result, nil
}

func (s *shrinker) start() (err error) {
	if s.first, err = s.session.Run(s.ctx, s.Replay); err != nil {
		return err
	}
	if s.first.Verdict != schemas.Reproduced {
		return fmt.Errorf("the bundle does not reproduce its failure here, so there is nothing to keep (%s). %s", s.first.Verdict, s.first.Reason)
	}
	if s.first.Reworded {
		s.best.Description.Failure.Message, s.first.Match = s.first.Failure.Message, schemas.Exact
	}
	// A deletion can make a loop endless.
	if s.Replay.Timeout == 0 && s.best.Description.Failure.Kind != schemas.Hang {
		s.Replay.Timeout = time.Duration((5 + 4*s.first.RunSeconds) * float64(time.Second))
	}
	if s.Good == nil {
		return nil
	}
	good, err := s.session.Run(s.ctx, s.good())
	if err == nil && good.Verdict != schemas.Passed {
		err = fmt.Errorf("with --good %s the bundle does not pass (%s). %s", strings.Join(s.Good, " "), good.Verdict, good.Reason)
	}
	return err
}

func (s *shrinker) good() replay.Options {
	options := s.Replay
	options.With = s.Good
	return options
}

// try replays a draft, and keeps it if it fails in the very same way and meets a further condition.
func (s *shrinker) try(d draft, also func(*schemas.Replay) bool) (bool, error) {
	if !s.deadline.IsZero() && time.Now().After(s.deadline) {
		return false, errTime
	}
	b, err := bundle.New(d.contents(), s.Key)
	if err != nil {
		return false, err
	}
	defer b.Close()
	s.trials++
	run, err := s.session.RunVariant(s.ctx, b, s.Replay)
	if err != nil || run.Verdict != schemas.Reproduced || run.Reworded || run.Match != s.first.Match || also != nil && !also(run) {
		return false, err
	}
	if s.Good != nil {
		if run, err = s.session.RunVariant(s.ctx, b, s.good()); err != nil || run.Verdict != schemas.Passed {
			return false, err
		}
	}
	s.best = d
	s.Progress(d.extent())
	return true, nil
}

// reduce deletes as many of the items as it can. remove takes one out of a copy of the draft.
func reduce[T comparable](s *shrinker, items []T, remove func(*draft, T)) error {
	base := s.best
	_, err := search.Fewest(items, func(kept []T) (bool, error) {
		d := base.clone()
		for _, item := range items {
			if !slices.Contains(kept, item) {
				remove(&d, item)
			}
		}
		return s.try(d, nil)
	})
	return err
}

func (s *shrinker) cells() error {
	var numbers []int
	for i := range len(s.best.Cells) - 1 {
		if s.best.texts[i].lines() > 0 {
			numbers = append(numbers, i)
		}
	}
	return reduce(s, numbers, func(d *draft, i int) { d.texts[i] = d.texts[i].without(1, len(d.texts[i])) })
}

// statements works inwards, through the cells and the local modules.
func (s *shrinker) statements() error {
	type place struct {
		text int
		pysource.Statement
	}
	for indent := 0; ; {
		var places []place
		next := 0
		for i, text := range s.best.texts {
			for _, statement := range pysource.Statements(text.String()) {
				if statement.Indent > indent && (next == 0 || statement.Indent < next) {
					next = statement.Indent
				} else if statement.Indent == indent && strings.TrimSpace(text[statement.First-1]) != "pass" && !s.best.holdsFailure(i, statement) {
					places = append(places, place{i, statement})
				}
			}
		}
		err := reduce(s, places, func(d *draft, at place) { d.texts[at.text] = d.texts[at.text].without(at.First, at.Last) })
		if indent = next; err != nil || next == 0 {
			return err
		}
	}
}

func (s *shrinker) inputs() error {
	var names []string
	for _, file := range s.best.Files {
		if file.Kind != schemas.LogFile {
			names = append(names, file.Path)
		}
	}
	for _, standIn := range s.best.Description.StandIns {
		names = append(names, standIn.Name)
	}
	return reduce(s, names, (*draft).dropInput)
}

func (s *shrinker) packages() error {
	for _, p := range s.best.Description.Packages {
		if s.Replay.Here || p.Use != schemas.Imported && p.Use != schemas.Loaded {
			continue
		}
		// A replay adds a package that it turns out to need, so that it ran is not enough.
		d := s.best.clone()
		d.dropPackage(p.Name)
		if _, err := s.try(d, func(run *schemas.Replay) bool { return run.Packages[p.Name] == "" }); err != nil {
			return err
		}
	}
	return nil
}
