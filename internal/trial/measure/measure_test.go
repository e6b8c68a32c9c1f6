package measure

import (
	"context"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// fakeRunner invents measurements. It treats a spec with no With as the reference.
type fakeRunner struct {
	trial.Runner
	read  func(isReference bool) *schemas.Reading
	order string
}

func (s *fakeRunner) Run(_ context.Context, spec trial.Spec, _ trial.Progress) (*schemas.Replay, error) {
	isReference := spec.Environment.With == nil
	s.order += pick(isReference, "R", "t")
	return &schemas.Replay{Verdict: schemas.Reproduced, Reading: s.read(isReference)}, nil
}

func pick[T any](isReference bool, reference, own T) T {
	if isReference {
		return reference
	}
	return own
}

func compare(t *testing.T, symptom schemas.Symptom, s *fakeRunner) *schemas.Replay {
	t.Helper()
	spec := trial.Spec{Against: &trial.Spec{}}.With(trial.Release("other", "1"))
	run, err := Wrap(s, &symptom).Run(t.Context(), spec, trial.Progress{})
	if err != nil || run.Reading != nil {
		t.Fatal(run, err)
	}
	return run
}

func reading(dtype string, numbers ...float64) *schemas.Reading {
	data, _ := binary.Append(nil, binary.LittleEndian, numbers)
	leaf := schemas.Leaf{Path: "v", Dtype: dtype, Shape: []int64{int64(len(numbers))}, Count: len(numbers), Labels: dtype == "str"}
	return &schemas.Reading{Leaves: []schemas.Leaf{leaf}, Numbers: data}
}

func TestValues(t *testing.T) {
	single := func(n float64) float64 { return float64(float32(n)) }
	for name, c := range map[string]struct {
		own, reference *schemas.Reading
		tolerance      float64
		verdict        schemas.Verdict
		words          string
	}{
		"rounding":                {reading("float64", 0.3), reading("float64", 0.3+1e-12), 0, schemas.Reproduced, ""},
		"single rounding":         {reading("float32", 0.3), reading("float32", 0.300001), 0, schemas.Reproduced, ""},
		"a float32's item()":      {reading("float64", single(0.3)), reading("float64", single(0.300001)), 0, schemas.Reproduced, ""},
		"a double's fifth digit":  {reading("float64", 0.3), reading("float64", 0.30001), 0, schemas.Passed, "0.3 to 0.30001"},
		"the dtype":               {reading("float64", 6), reading("float32", 6), 0, schemas.Passed, "float64[1] to float32[1]"},
		"the shape":               {reading("int64", 6), reading("int64", 6, 6), 0, schemas.Passed, "int64[1] to int64[2]"},
		"a large integer":         {reading("int64", 1e12), reading("int64", 1e12+1), 0, schemas.Passed, ""},
		"a NaN":                   {reading("float64", 1, 2), reading("float64", 1, math.NaN()), 0, schemas.Passed, "1 of 2 numbers, at most from 2 to NaN"},
		"the same NaN":            {reading("float64", math.NaN()), reading("float64", math.NaN()), 0, schemas.Reproduced, ""},
		"small beside large":      {reading("float32", 1e9, 0.1), reading("float32", 1e9, 0.2), 0, schemas.Passed, ""},
		"small among large":       {reading("float32", 6e4, 4.5e5, 0.5), reading("float32", 6e4, 4.5e5, 5), 0, schemas.Passed, ""},
		"rounding all over":       {reading("float32", 1, 2, 1e-5), reading("float32", 1.00001, 2, 2e-5), 0, schemas.Reproduced, ""},
		"a minute later":          {reading("float64", 1.7e9), reading("float64", 1.7e9+60), 0, schemas.Passed, ""},
		"a subtraction's residue": {reading("float64", 0, 0, 5), reading("float64", 1e-17, 0, 5), 0, schemas.Reproduced, ""},
		"near zero":               {reading("float64", 1e-20), reading("float64", 1e-30), 0, schemas.Inconclusive, "near zero"},
		"near zero, by the flag":  {reading("float64", 1e-20), reading("float64", 1e-30), 0.01, schemas.Passed, ""},
		"within the tolerance":    {reading("float64", 1), reading("float64", 1.04), 0.05, schemas.Reproduced, ""},
		"labels have no rounding": {reading("str", 1e14), reading("str", 1e14+1), 0.5, schemas.Passed, "1 of 1 items"},
		"no reference":            {reading("str", 1), nil, 0, schemas.Inconclusive, "The reference could not be measured"},
	} {
		run := compare(t, schemas.Symptom{Kind: schemas.Value, Tolerance: c.tolerance}, &fakeRunner{read: func(isReference bool) *schemas.Reading {
			return pick(isReference, c.reference, c.own)
		}})
		if run.Verdict != c.verdict || !strings.Contains(run.Reason, c.words) {
			t.Errorf("%s: %s. %s", name, run.Verdict, run.Reason)
		}
	}
}

func TestNoisyValues(t *testing.T) {
	for _, c := range []struct {
		noise, shift float64
		verdict      schemas.Verdict
	}{{1e-4, 0, schemas.Reproduced}, {1e-4, 0.1, schemas.Passed}, {0.2, 0, schemas.Inconclusive}, {0.2, 0.2, schemas.Inconclusive}} {
		random := rand.New(rand.NewPCG(1, 2))
		for range 200 {
			run := compare(t, schemas.Symptom{Kind: schemas.Value}, &fakeRunner{read: func(isReference bool) *schemas.Reading {
				return reading("float64", 1+c.noise*random.NormFloat64()+pick(isReference, c.shift, 0))
			}})
			if run.Verdict != c.verdict {
				t.Fatalf("%+v: %s. %s", c, run.Verdict, run.Reason)
			}
		}
	}
}

func TestCostsUnderNoise(t *testing.T) {
	for _, c := range []struct {
		ratio, bursts float64
		allowed       []schemas.Verdict
	}{
		{1, 0, []schemas.Verdict{schemas.Reproduced}},
		{0.5, 0, []schemas.Verdict{schemas.Reproduced}},
		{1.5, 0, []schemas.Verdict{schemas.Passed}},
		{1, 0.3, []schemas.Verdict{schemas.Reproduced, schemas.Inconclusive}},
	} {
		random, wrong := rand.New(rand.NewPCG(1, 2)), 0
		for range 1000 {
			run := compare(t, schemas.Symptom{Kind: schemas.Time}, &fakeRunner{read: func(isReference bool) *schemas.Reading {
				seconds := math.Exp(0.05*random.NormFloat64()) * pick(isReference, c.ratio, 1)
				if random.Float64() < c.bursts {
					seconds *= 1 + 2*random.Float64()
				}
				return &schemas.Reading{Amount: seconds}
			}})
			if !slices.Contains(c.allowed, run.Verdict) {
				wrong++
			}
		}
		if wrong > 5 {
			t.Errorf("%+v: %d of 1000 verdicts are wrong", c, wrong)
		}
	}
}

func TestSidesWarmUpAndTakeTurns(t *testing.T) {
	s := &fakeRunner{}
	s.read = func(isReference bool) *schemas.Reading {
		if len(s.order) <= 2 {
			return &schemas.Reading{Amount: 100}
		}
		return &schemas.Reading{Amount: pick(isReference, 2.0, 1)}
	}
	if m := compare(t, schemas.Symptom{Kind: schemas.Time}, s).Measure; s.order != "tRtRRttR" || math.Abs(m.Low-2) > 1e-9 || m.Amount != 1 {
		t.Error(s.order, m)
	}
}

func TestTooLittleToCompare(t *testing.T) {
	run := compare(t, schemas.Symptom{Kind: schemas.Time}, &fakeRunner{read: func(isReference bool) *schemas.Reading {
		return &schemas.Reading{Amount: pick(isReference, 1e-4, 1e-5)}
	}})
	if run.Verdict != schemas.Inconclusive || len(run.Hints) != 1 {
		t.Error(run.Verdict, run.Reason, run.Hints)
	}
}
