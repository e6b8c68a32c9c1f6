package boundary

import (
	"math"
	"slices"

	"github.com/reprobox/reprobox/internal/strategy/search"
)

// maxAlone limits how many changes are tried one by one, when they could not be tested cumulatively.
const maxAlone = 3

// Mixture tests an environment with some changes applied. It returns Bad if the verdict flips, Good if it stays the same, and Skip if the
// environment cannot be tested. It returns false if that trial has not been run.
type Mixture[T comparable] func(made []T) (search.Answer, bool)

// Fewest returns a small subset of changes that flips a verdict, given that all of them together do. changes has the likeliest first.
// Fewest bisects the prefixes of the list for the change that flips the verdict, keeps it, and repeats with the changes before it. An
// untestable mixture rules out no change. done is false if a mixture has yet to be run.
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
