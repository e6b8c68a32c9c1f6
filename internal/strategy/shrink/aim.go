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

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/schemas"
)

// aim runs the bundle as it is on both sides, takes that for the failure to keep, and returns the failing run.
// These runs never come from a record: they show that the machine is still as it was.
// With mayDelete, slow cells go between the two runs, so that the good side does not pay for them too.
func (s *shrinker) aim(ctx context.Context, options Options, mayDelete bool) (*schemas.Replay, error) {
	base := s.failing
	first, err := s.runAsItIs(ctx, &s.failing)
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
	for i, p := range s.best.Packages { // an export must ask for these too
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
		if err != nil && !errors.Is(err, errTime) {
			return nil, err
		}
	}
	if s.best != whole.best {
		lean := base
		lean.Code = s.best
		if err = s.aimAtGood(ctx, lean, options); errors.Is(err, errNotGood) {
			s.state = whole
		}
	}
	if s.best == whole.best {
		err = s.aimAtGood(ctx, base, options)
	}
	if s.passing != nil {
		s.values = ""
	} else if errors.Is(err, errNotGood) && len(options.Good) == 0 { // what a search has found need not hold here
		err = nil
	}
	return first, err
}

var errNotGood = errors.New("the bundle does not pass")

func (s *shrinker) aimAtGood(ctx context.Context, passing trial.Spec, options Options) error {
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
	good, err := s.runAsItIs(ctx, &passing)
	switch {
	case err != nil:
		return err
	case !good.IsGood():
		return fmt.Errorf("with --good %s %w (%s). %s", strings.Join(trial.Texts(options.Good), " "), errNotGood, good.Verdict, good.Reason)
	}
	s.passing, s.mustEnd = &passing, good.Verdict == schemas.Passed
	if good.Measure != nil {
		s.ratio = math.Sqrt(good.Measure.Ratio)
	}
	return nil
}

// runAsItIs runs the bundle's own code, and gives the spec the repairs that its environment needed, so that no later run has to find them.
func (s *shrinker) runAsItIs(ctx context.Context, spec *trial.Spec) (*schemas.Replay, error) {
	s.otherRuns++
	run, err := measure.Around(s.runner, s.best.Symptom).Run(ctx, *spec, trial.Progress{})
	if err == nil && run.Repairs != "" {
		err = json.Unmarshal([]byte(run.Repairs), &spec.Environment.Repairs)
	}
	return run, err
}

// goodSide returns the requirements of the side that the code passes on.
func (s *shrinker) goodSide() []string {
	if s.passing == nil {
		return nil
	}
	texts := s.passing.Environment.Asked()
	if python := s.passing.Environment.Python; python != s.failing.Environment.Python {
		texts = append(texts, "python=="+python)
	}
	return texts
}
