package bisect

import (
	"context"
	"strconv"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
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

// trySeeds runs an answer's spec with other seeds, and returns the first answer that is wanted, or nil.
func (inv *investigation) trySeeds(ctx context.Context, end *answer, wanted func(*answer) bool) (*answer, error) {
	own := inv.seed()
	seconds := 0.0
	for number := 1; own != "" && number <= otherSeeds+1 && seconds < patienceSeconds; number++ {
		seed := strconv.Itoa(number)
		if seed == own {
			continue
		}
		q := question{role: variableSet, changes: []schemas.Change{{Name: seedVariable, From: own, To: seed}}}
		q.Spec = end.Spec.WithVariable(seedVariable, seed)
		a, err := inv.examiner.ask(ctx, q)
		if err != nil || wanted(a) {
			return a, err
		}
		seconds += a.seconds
	}
	return nil, nil
}
