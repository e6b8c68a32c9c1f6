package bisect

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/trial"
)

// investigation is one bisection. Its methods are the strategies: each decides which trials to ask
// for, and returns a conclusion as data.
type investigation struct {
	code    *trial.Code
	options Options
	// base is the spec that every trial is a change to.
	base     trial.Spec
	catalog  *catalog
	examiner *examiner

	// focus is the package under search, if there is one yet.
	focus   string
	remarks []remark
	// reseeded means that the base has another hash seed than the bundle.
	reseeded bool
}

// run searches, and searches again with repeated runs if the failure turns out to come and go.
func (inv *investigation) run(ctx context.Context) (findings, error) {
	var rate failureRate
	outcome, err := inv.search(ctx)
	if other, is := errors.AsType[*reseeding](err); is {
		inv.base, inv.remarks, inv.reseeded = inv.base.WithVariable(seedVariable, other.seed), nil, true
		inv.examiner = inv.examiner.demanding(1)
		inv.examiner.confirmations = cmp.Or(inv.options.Confirm, waryConfirmations)
		outcome, err = inv.search(ctx)
	}
	if wavered, is := errors.AsType[*wavering](err); is {
		inv.remarks = nil
		if rate, err = inv.examiner.measureRate(ctx, inv.focus); err != nil {
			return findings{}, err
		}
		if rate.streak == 0 {
			outcome = tooUneven{wavering: *wavered, rate: &rate}
		} else {
			inv.examiner = inv.examiner.demanding(rate.streak)
			outcome, err = inv.search(ctx)
		}
	}
	if wavered, is := errors.AsType[*wavering](err); is {
		outcome, err = tooUneven{wavering: *wavered}, nil
	}
	if err != nil {
		return findings{}, err
	}
	found := findings{conclusion: outcome, focus: inv.focus, answers: inv.examiner.answers, badEnd: inv.examiner.badEnd, rate: rate, remarks: inv.remarks}
	found.confidence, found.seed = inv.examiner.confidence(), inv.seed()
	if inv.reseeded {
		found.remarks = append(found.remarks, otherSeed{found.seed})
	}
	if good := inv.options.GoodEnv; good != nil {
		found.surroundings = freeze.Surroundings(*good, freeze.Of(inv.code.Description))
	}
	return found, nil
}

func (inv *investigation) search(ctx context.Context) (conclusion, error) {
	switch {
	case inv.options.GoodEnv != nil:
		return inv.fromGoodEnv(ctx)
	case inv.options.Good != "" || inv.options.Versions != nil:
		return inv.betweenBounds(ctx)
	}
	return inv.explore(ctx)
}

func (inv *investigation) remark(r ...remark) { inv.remarks = append(inv.remarks, r...) }

// establish makes sure that there is a failure to search for. It returns a conclusion if there is none.
func (inv *investigation) establish(ctx context.Context, badEnd question, ahead ...trial.Spec) (conclusion, error) {
	end, err := inv.examiner.askBadEnd(ctx, badEnd, ahead)
	if err != nil {
		return nil, err
	}
	if end.good() && !inv.reseeded && inv.examiner.streak == 1 {
		failing, err := inv.trySeeds(ctx, end, (*answer).bad)
		if err != nil {
			return nil, err
		}
		if failing != nil {
			return nil, &reseeding{seed: failing.changes[0].To}
		}
	}
	if !end.bad() {
		return noFailure{end}, nil
	}
	if !inv.examiner.lab.Calibrate(end.Spec, end.run) {
		inv.remark(tookTurns{})
	}
	return nil, nil
}

// asCaptured is the question of the reporter's own environment.
func (inv *investigation) asCaptured() question {
	q := question{role: asCaptured}
	q.Spec = inv.base
	return q
}

// onPython returns the base on another minor version, or as it is for "".
func (inv *investigation) onPython(python string) trial.Spec {
	spec := inv.base
	if python != "" {
		spec.Environment.Python = python
	}
	return spec
}

// pinned returns a spec with packages held at versions. The user's own pins stand.
func (inv *investigation) pinned(spec trial.Spec, pins map[string]string) trial.Spec {
	spec.Environment.Pins = map[string]string{}
	maps.Copy(spec.Environment.Pins, pins)
	maps.Copy(spec.Environment.Pins, inv.base.Environment.Pins)
	return spec
}
