// Package guess reads a few files from a package's wheels, and suggests the release at which a failure appears or disappears.
// It only searches text and runs nothing, so a guess just decides which trial to run first.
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

// WheelCache holds the wheels of one package, and reads each file once.
type WheelCache struct {
	open   Open
	wheels sync.Map
}

// NewWheelCache returns a WheelCache that opens its wheels with open.
func NewWheelCache(open Open) *WheelCache { return &WheelCache{open: open} }

// wheel returns nil for a wheel that cannot be read.
func (s *WheelCache) wheel(ctx context.Context, version string) *wheel {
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
	// The series are read in batches. The first batch is small, since most boundaries are close to the captured release.
	firstBatch, maxSeries = 5, 75
	maxPatches            = 12
)

// Nearest returns the first release in away that differs from the captured one in a clue, or "".
// away is ordered by distance from the captured release, in either direction.
func (s *WheelCache) Nearest(ctx context.Context, clue Clue, captured string, away []string) string {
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

// withinSeries looks for a nearer match among the patch releases before the last element of away, which is known to differ.
func (s *WheelCache) withinSeries(ctx context.Context, clue Clue, captured string, away []string) string {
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

func (s *WheelCache) applies(ctx context.Context, clue Clue, captured string) bool {
	own := s.wheel(ctx, captured)
	return own != nil && clue.against(own) != nil
}

// differ reports which versions differ from the captured release. It reads all of them in parallel.
func (s *WheelCache) differ(ctx context.Context, clue Clue, captured string, versions []string) []bool {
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
