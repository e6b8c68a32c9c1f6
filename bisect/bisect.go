// Package bisect finds the release of a package at which a bundle's failure comes or goes.
//
// The captured failure is the test: a trial that reproduces it is bad, one that passes is good,
// and any other is skipped, never blamed.
package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/replay"
	"github.com/reprobox/reprobox/schemas"
)

// Options are the flags of `reprobox bisect`. All may be left out.
type Options struct {
	// Package is a distribution's name, or the name that the code imports it by.
	Package string
	// Good and Bad are versions or series, such as 2.11. Bad is the captured version by default.
	// A Good above Bad looks for the fix, and so does FindFix.
	Good, Bad string
	FindFix   bool
	// Pre adds release candidates and nightlies.
	Pre bool
	// Versions holds the versions or the wheels' files to try, in place of the index's list.
	Versions []string
	// GoodEnv is an environment in which the code worked.
	GoodEnv *schemas.LastGood
	// Jobs is how many trials may run at once. By default that is one, or three on Slurm.
	Jobs int
	// Confirm is how often the boundary's two sides are run again. By default that is once, and up to five times if it is quick.
	Confirm int
	// Replay applies to every trial. Its With holds other packages at other versions.
	Replay replay.Options
	// Planned is told what a search will take before it starts. It may be nil.
	Planned func(estimate string)
	// Started is told of each trial before it runs, with about how many are to come after it. It may be nil.
	Started func(name, version string, left int)
	// Finished is told of each trial as it ends. It may be nil.
	Finished func(schemas.Trial)
}

type bisection struct {
	schemas.Bisection
	ctx     context.Context
	bundle  *bundle.Bundle
	options Options
	lab     *lab
	sources pyindex.Sources
	listed  map[string][]pyindex.Release
	// python is the minor version that trials run on unless their setup names another.
	python string
	// asked holds each question's outcome, in order.
	asked []*outcome
	// end is the bad end's setup, and endRun its run that failed.
	end    setup
	endRun *schemas.Replay
	// streak is how many runs must pass for a trial to.
	streak int
	// left is about how many trials are to come.
	left int
}

// Run bisects. An error means that it could not go on, and is no finding about any release. The
// same call then resumes from the trials that had ended.
func Run(ctx context.Context, b *bundle.Bundle, options Options) (*schemas.Bisection, error) {
	switch bounded := options.Good != "" || options.Bad != "" || options.Versions != nil || options.FindFix; {
	case options.Replay.Here:
		return nil, errors.New("bisect installs each release, so it cannot use an environment as it is")
	case options.GoodEnv != nil && (bounded || options.Package != ""):
		return nil, errors.New("--good-env picks the package and its bounds itself; give it alone")
	}
	far, err := target.Parse(options.Replay.On)
	if err != nil {
		return nil, err
	}
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return nil, err
	}
	s := &bisection{ctx: ctx, bundle: b, options: options, streak: 1, listed: map[string][]pyindex.Release{}}
	s.Bisection = schemas.Bisection{Digest: b.Digest, Boundary: schemas.Boundary{Untested: []string{}}, AlsoChanged: []schemas.Change{}, Trials: []schemas.Trial{}}
	if s.python = pyenv.Minor(b.Fingerprint.Python.Version); pyenv.IsVersion(options.Replay.Python) {
		s.python = pyenv.Minor(options.Replay.Python)
	} else if options.Replay.Python != "" && far == nil {
		python, err := manager.FindPython(ctx, options.Replay.Python)
		if err != nil {
			return nil, err
		}
		s.python = pyenv.Minor(python.Version)
	}
	if s.sources, err = manager.Sources(ctx); err != nil {
		return nil, err
	}
	record, err := openRecord(b.Digest, options)
	if err != nil {
		return nil, err
	}
	session, err := replay.NewSession(b)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if s.lab = newLab(ctx, session, options.Replay, record); far != nil && far.Batch {
		s.lab.allow(cmp.Or(options.Jobs, 3)) // each job has cards of its own
	}
	err = s.investigate()
	if s.lab.close(); err != nil {
		return nil, err
	}
	record.finish()
	s.listTrials()
	return &s.Bisection, nil
}

// investigate searches, and searches again with repeated runs if the failure turns out to come and go.
func (s *bisection) investigate() error {
	search, blank := s.withoutBounds, s.Bisection
	if s.options.GoodEnv != nil {
		search = s.fromGoodEnv
	} else if s.options.Good != "" || s.options.Versions != nil {
		search = s.betweenBounds
	}
	var stop conclusion
	var wavers wavering
	err := search()
	if errors.As(err, &wavers) {
		blank.Package = s.Package
		s.Bisection = blank
		if err = s.measureRate(wavers); err == nil {
			err = search()
		}
	}
	switch {
	case errors.As(err, &wavers):
		s.Boundary = schemas.Boundary{Package: s.Package, Untested: []string{}}
		s.conclude(schemas.Inconsistent, "%s, so the failure comes and goes too unevenly to bisect.", wavers)
	case errors.As(err, &stop):
		s.conclude(schemas.Inconsistent, "%s", stop)
	default:
		return err
	}
	return nil
}

// conclusion ends a bisection that has no ground to stand on.
type conclusion string

func (c conclusion) Error() string { return string(c) }

func (s *bisection) conclude(outcome, format string, args ...any) {
	s.Outcome, s.Reason = outcome, fmt.Sprintf(format, args...)
}

func (s *bisection) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

func (s *bisection) listTrials() {
	for _, each := range s.asked {
		if each.Package == s.Package && each.Change == "" && each.Version != "" {
			s.Trials = append(s.Trials, each.Trial)
		} else {
			s.OtherTrials = append(s.OtherTrials, each.Trial)
		}
	}
	if run := s.endRun; run != nil {
		s.Machine, s.Fingerprint, s.Isolation, s.StandIns = run.Machine, run.Fingerprint, &run.Isolation, run.StandIns
	}
	if s.Confidence > 0 && s.Outcome != schemas.Inconsistent {
		s.Reason += fmt.Sprintf(" The failure comes in about %.0f%% of runs, so each pass took %d in a row, which gives %.1f%% confidence in it.",
			100*s.FailureRate, s.streak, 100*s.Confidence)
	}
}

func list(words []string) string { return strings.Join(words, ", ") }
