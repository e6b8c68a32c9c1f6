package search

import "slices"

// Fewest returns a subset of the items that is enough, from which no single one can go. The whole
// is taken to be enough. After an error it returns the smallest such subset that it had seen.
func Fewest[T any](items []T, enough func(kept []T) (bool, error)) ([]T, error) {
	for size := len(items); size > 0; {
		before := len(items)
		// From the end, since what comes later leans on what came before.
		for end := len(items); end > 0; end -= size {
			kept := slices.Delete(slices.Clone(items), max(0, end-size), end)
			if ok, err := enough(kept); err != nil {
				return items, err
			} else if ok {
				items = kept
			}
		}
		if size > 1 {
			size = (min(size, len(items)) + 1) / 2
		} else if len(items) == before {
			break
		}
	}
	return items, nil
}
