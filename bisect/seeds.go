package bisect

import (
	"context"
	"fmt"
	"strconv"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/strategy/guess"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/schemas"
)

// All trials of a search have one hash seed, so that a failure which depends on the order of a set
// is the same on every release. This file tries others.

const (
	seedVariable = "PYTHONHASHSEED"
	otherSeeds   = 7
)

// reseeding is the error that ends a search whose bad end fails only with another hash seed.
type reseeding struct{ seed string }

func (*reseeding) Error() string { return "the failure needs another hash seed" }

// seed returns the hash seed of the search's trials, or "" if the reporter or the user has set one.
func (inv *investigation) seed() string {
	if inv.code.Environment[seedVariable] != "" || envvars.Map(inv.options.Replay.Env)[seedVariable] != "" {
		return ""
	}
	if chosen := envvars.Map(inv.base.Variables.Set)[seedVariable]; chosen != "" {
		return chosen
	}
	return strconv.Itoa(inv.code.Seed())
}

// passingSeed returns an answer in which the bad end passes with another hash seed, or nil. A second call runs nothing.
func (inv *investigation) passingSeed(ctx context.Context) (_ *answer, err error) {
	if e := inv.examiner; !e.seedsTried {
		e.passingSeed, err = inv.trySeeds(ctx, e.badEnd, (*answer).good)
		e.seedsTried = err == nil
	}
	return inv.examiner.passingSeed, err
}

// seedDecides is asked before a search believes what another Python does. One seed gives a set another order there.
func (inv *investigation) seedDecides(ctx context.Context) (bool, error) {
	if guess.LacksName(&inv.code.Failure) {
		return false, nil
	}
	passing, err := inv.passingSeed(ctx)
	return passing != nil, err
}

// trySeeds runs an answer's spec with other seeds, as one trial, and returns the first answer that is wanted, or nil.
func (inv *investigation) trySeeds(ctx context.Context, end *answer, wanted func(*answer) bool) (*answer, error) {
	questions := inv.withOtherSeeds(end)
	var runs []lab.Wanted
	for _, q := range questions {
		runs = append(runs, lab.Wanted{Spec: q.Spec})
	}
	together := &answer{question: question{role: reseeded}}
	if len(runs) > 0 {
		inv.examiner.listener.started(together.question, 0)
	}
	inv.examiner.lab.Batch(ctx, runs)
	for _, q := range questions {
		result, err := inv.examiner.lab.Run(ctx, q.Spec)
		if err != nil {
			return nil, fmt.Errorf("trying %s: %w", title(q), err)
		}
		if wanted(&answer{run: inv.examiner.heldToGPU(q.Spec, result.Replay)}) {
			if a, err := inv.examiner.ask(ctx, q); err != nil || wanted(a) {
				return a, err
			}
			continue
		}
		together.Spec, together.run, together.resumed = q.Spec, result.Replay, result.Resumed
		together.runs++
		together.seconds += result.Seconds
	}
	if together.runs > 0 {
		inv.examiner.keep(together)
	}
	return nil, nil
}

// withOtherSeeds returns as many questions as fit in the time.
func (inv *investigation) withOtherSeeds(end *answer) (questions []question) {
	if inv.code.Symptom.Compares() {
		return nil
	}
	own := inv.seed()
	for number := 1; own != "" && number <= otherSeeds+1 && float64(len(questions))*end.run.RunSeconds < patienceSeconds; number++ {
		if seed := strconv.Itoa(number); seed != own {
			q := question{role: variableSet, changes: []schemas.Change{{Name: seedVariable, From: own, To: seed}}}
			q.Spec = end.Spec.WithVariable(seedVariable, seed)
			questions = append(questions, q)
		}
	}
	return questions
}
