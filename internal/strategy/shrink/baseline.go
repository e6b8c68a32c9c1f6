package shrink

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/schemas"
)

// runBaseline runs the unchanged bundle in the failing and the passing environment, records the failure that every candidate must keep, and
// returns the failing run. These runs never come from a record, because they check that the machine still behaves the same. If mayDelete is
// set, slow cells are deleted between the two runs, to save time in the passing environment.
func (s *shrinker) runBaseline(ctx context.Context, options Options, mayDelete bool) (*schemas.Replay, error) {
	base := s.failing
	first, err := s.runAndKeepRepairs(ctx, &s.failing)
	if err != nil {
		return nil, err
	}
	if first.Verdict != schemas.Reproduced {
		return nil, &NotReproducedError{Run: first}
	}
	// A deletion can make a loop endless.
	if s.best.Failure.Kind != schemas.Hang {
		s.runner.timeout = time.Duration((5 + 4*first.RunSeconds) * float64(time.Second))
	}
	s.match, s.point, s.isPrivate = first.Match, first.Point, first.PrivateInputs != nil
	for i, p := range s.best.Packages { // an export must also install the packages that the repairs added
		if slices.Contains(s.failing.Environment.Repairs.Added, p.Name) && p.Use == "" {
			s.best.Packages = slices.Clone(s.best.Packages)
			s.best.Packages[i].Use = schemas.Loaded
		}
	}
	if first.Reworded {
		s.rewording = first.Failure.Message
		s.best.Failure.Message, s.match = s.rewording, schemas.Exact
	}
	if first.Failure != nil && first.Failure.Kind == schemas.Expectation {
		s.values = first.Failure.Message
	}
	whole := s.state
	if mayDelete && !s.best.Symptom.Compares() {
		s.openLab(first, lab.Options{})
		err := s.deleteSlowCells(ctx)
		s.lab.Close()
		if err != nil && !errors.Is(err, errTimeLimit) {
			return nil, err
		}
	}
	if s.best != whole.best {
		reduced := base
		reduced.Code = s.best
		if err = s.runPassingBaseline(ctx, reduced, options); errors.Is(err, errNotGood) {
			s.state = whole
		}
	}
	if s.best == whole.best {
		err = s.runPassingBaseline(ctx, base, options)
	}
	if s.passing != nil {
		s.values = ""
	} else if errors.Is(err, errNotGood) && len(options.Good) == 0 { // a saved bisection may not hold on this machine
		err = nil
	}
	return first, err
}

var errNotGood = errors.New("the bundle does not pass")

// runPassingBaseline runs the code in the passing environment, if one is known, and sets s.passing if it passes there.
func (s *shrinker) runPassingBaseline(ctx context.Context, passing trial.Spec, options Options) error {
	switch {
	case len(options.Good) > 0:
		passing.Environment.With = options.Good
	case options.Known == nil || passing.Environment.AsInstalled:
		return nil
	default:
		for _, name := range slices.Sorted(maps.Keys(options.Known.Releases)) {
			passing = passing.With(trial.Release(name, options.Known.Releases[name]))
		}
		if python := options.Known.Python; python != "" {
			passing.Environment.Python, passing.Environment.Flexible = python, true
		}
	}
	passing.Point, passing.Margin = s.point, 1
	if s.best.Symptom.Compares() {
		passing.Against = new(s.failing)
	}
	good, err := s.runAndKeepRepairs(ctx, &passing)
	switch {
	case err != nil:
		return err
	case !good.IsGood():
		err := fmt.Errorf("%w with --good %s (%s). %s", errNotGood, strings.Join(trial.Texts(options.Good), " "), good.Verdict, good.Reason)
		return hint.AddAll(err, good.Hints)
	}
	s.passing, s.mustFinish = &passing, good.Verdict == schemas.Passed
	if good.Measure != nil {
		s.ratio = math.Sqrt(good.Measure.Ratio)
	}
	return nil
}

// runAndKeepRepairs runs a spec, and stores in it the repairs that its environment needed, so that later runs need not find them again.
func (s *shrinker) runAndKeepRepairs(ctx context.Context, spec *trial.Spec) (*schemas.Replay, error) {
	s.otherRuns++
	run, err := measure.Wrap(s.runner, s.best.Symptom).Run(ctx, *spec, trial.Progress{})
	if err == nil && run.Repairs != "" {
		err = json.Unmarshal([]byte(run.Repairs), &spec.Environment.Repairs)
	}
	return run, err
}

// passingRequirements returns the requirements that define the passing environment.
func (s *shrinker) passingRequirements() []string {
	if s.passing == nil {
		return nil
	}
	texts := s.passing.Environment.ChangeLabels()
	if python := s.passing.Environment.Python; python != s.failing.Environment.Python {
		texts = append(texts, "python=="+python)
	}
	return texts
}
