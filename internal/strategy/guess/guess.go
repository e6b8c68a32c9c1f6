// Package guess reads a few files of a package's wheels, and suggests the release at which a failure
// comes or goes. It searches text and runs nothing, so a guess only says which trial to run first.
package guess

import (
	"context"
	"io/fs"
	"slices"
	"sync"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
)

// Open returns the files of a release's wheel. It is called from several goroutines.
type Open func(ctx context.Context, version string) (fs.FS, error)

// Shelf holds the wheels of one package, and reads each file once.
type Shelf struct {
	open   Open
	wheels sync.Map
}

// NewShelf returns a Shelf that opens its wheels with a function.
func NewShelf(open Open) *Shelf { return &Shelf{open: open} }

// wheel returns nil for one that cannot be read.
func (s *Shelf) wheel(ctx context.Context, version string) *wheel {
	open, _ := s.wheels.LoadOrStore(version, sync.OnceValue(func() *wheel {
		files, err := s.open(ctx, version)
		if err != nil {
			return nil
		}
		return &wheel{files: files}
	}))
	return open.(func() *wheel)()
}

const (
	// The series are read in batches, of which the first is small since most boundaries are near.
	firstBatch, maxSeries = 5, 75
	maxPatches            = 12
)

// Nearest returns the first of some releases that differs from the captured one in what a clue is about, or "".
// They lead away from the captured release, in either direction.
func (s *Shelf) Nearest(ctx context.Context, clue Clue, captured string, away []string) string {
	firsts := firstOfEachSeries(captured, away)
	firsts = firsts[:min(len(firsts), maxSeries)]
	for from, size := 0, firstBatch; from < len(firsts); from, size = from+size, 2*size {
		batch := firsts[from:min(from+size, len(firsts))]
		at := slices.Index(s.differ(ctx, clue, captured, batch), true)
		if at < 0 && !s.applies(ctx, clue, captured) {
			return ""
		}
		if at >= 0 {
			return s.withinSeries(ctx, clue, captured, away[:slices.Index(away, batch[at])+1])
		}
	}
	// The far end of the last series has not been read.
	if len(away) > 0 && len(firsts) < maxSeries && s.differ(ctx, clue, captured, away[len(away)-1:])[0] {
		return s.withinSeries(ctx, clue, captured, away)
	}
	return ""
}

// withinSeries looks among the patch releases before the last of some, which differs.
func (s *Shelf) withinSeries(ctx context.Context, clue Clue, captured string, away []string) string {
	last := len(away) - 1
	if last == 0 || !s.differ(ctx, clue, captured, away[last-1:last])[0] {
		return away[last]
	}
	patches := away[max(0, last-maxPatches):last]
	return patches[slices.Index(s.differ(ctx, clue, captured, patches), true)]
}

func firstOfEachSeries(captured string, away []string) (firsts []string) {
	previous := captured
	for _, version := range away {
		if pep440.Series(version, 2) != pep440.Series(previous, 2) {
			firsts = append(firsts, version)
		}
		previous = version
	}
	return firsts
}

func (s *Shelf) applies(ctx context.Context, clue Clue, captured string) bool {
	own := s.wheel(ctx, captured)
	return own != nil && clue.against(own) != nil
}

// differ reads some releases side by side, and the captured one beside them.
func (s *Shelf) differ(ctx context.Context, clue Clue, captured string, versions []string) []bool {
	differs := make([]bool, len(versions))
	var reading sync.WaitGroup
	test := sync.OnceValue(func() func(*wheel) bool {
		if own := s.wheel(ctx, captured); own != nil {
			return clue.against(own)
		}
		return nil
	})
	reading.Go(func() { test() })
	for i, version := range versions {
		reading.Go(func() {
			if other := s.wheel(ctx, version); other != nil {
				other.text(clue.Files)
				differs[i] = test() != nil && test()(other)
			}
		})
	}
	reading.Wait()
	return differs
}
