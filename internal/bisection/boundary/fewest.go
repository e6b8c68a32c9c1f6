package boundary

import (
	"math"
	"slices"

	"github.com/reprobox/reprobox/internal/strategy/search"
)

// maxAlone bounds the changes that are tried one by one, where they could not be tested in their order.
const maxAlone = 3

// Mixture says what an environment does with some changes made: Bad if its verdict flips, Good if it stays,
// and Skip if it cannot be tested. It returns false if that trial has not been run.
type Mixture[T comparable] func(made []T) (search.Answer, bool)

// Fewest returns few of some changes that flip a verdict, given that all of them do. The likeliest change comes first.
// It searches the axis of ever more changes for the one that flips it, keeps that, and repeats with those before it.
// A mixture that cannot be tested removes no change. It returns false if a mixture has yet to be run.
func Fewest[T comparable](changes []T, try Mixture[T]) (kept []T, done bool) {
	with := func(more ...T) []T {
		return slices.DeleteFunc(slices.Clone(changes), func(c T) bool { return !slices.Contains(kept, c) && !slices.Contains(more, c) })
	}
	for rest := changes; len(rest) > 0; {
		if kept != nil {
			if answer, known := try(kept); !known || answer == search.Bad {
				return kept, known
			}
		}
		odds := make(search.Odds, len(rest)+1)
		for rank := range rest {
			odds[rank+1] = math.Pow(float64(rank+1), -1.5)
		}
		stays, flips, untested := odds.Next(0, len(rest), func(count int) (search.Answer, bool) { return try(with(rest[:count]...)) })
		if untested != nil {
			return nil, false
		}
		group := rest[stays:flips]
		for i := 0; len(group) > 1 && i < min(len(group), maxAlone); i++ {
			if answer, known := try(with(group[i])); !known || answer == search.Bad {
				return with(group[i]), known
			}
		}
		kept, rest = with(group...), rest[:stays]
	}
	return kept, true
}
