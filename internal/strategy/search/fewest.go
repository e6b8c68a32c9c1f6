package search

import (
	"iter"
	"slices"
)

// Fewest returns a subset of items that is enough, and from which no single item can be removed. It assumes that all items together are
// enough. After an error it returns the smallest sufficient subset so far. The next argument of enough yields the subsets that will be
// tested after this one, as long as none is enough.
func Fewest[T any](items []T, enough func(kept []T, next iter.Seq[[]T]) (bool, error)) ([]T, error) {
	for at := (cut{size: len(items), end: len(items), before: len(items)}); at.size > 0; at = at.next(len(items)) {
		next := func(yield func([]T) bool) {
			for then := at.next(len(items)); then.size > 0 && yield(without(items, then)); {
				then = then.next(len(items))
			}
		}
		kept := without(items, at)
		ok, err := enough(kept, next)
		if err != nil {
			return items, err
		}
		if ok {
			items = kept
		}
	}
	return items, nil
}

// cut is a range of items to leave out. Each pass moves it from the end to the start, since later items depend on earlier ones.
// Its size is zero when the search is over.
type cut struct {
	size, end int
	// before is the number of items at the start of the pass.
	before int
}

func without[T any](items []T, c cut) []T {
	return slices.Delete(slices.Clone(items), max(0, c.end-c.size), c.end)
}

// next returns the following cut, given how many items are left.
func (c cut) next(left int) cut {
	switch {
	case c.end > c.size:
		return cut{size: c.size, end: c.end - c.size, before: c.before}
	case left == 0 || c.size == 1 && left == c.before:
		return cut{}
	}
	return cut{size: (min(c.size, left) + 1) / 2, end: left, before: left}
}
