package suspects

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/strategy/guess"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// readingTime limits how long wheels are read, since hints exist only to save time.
const readingTime = 20 * time.Second

// Hint is a release that may pass, judging by the contents of its wheel.
type Hint struct {
	Version string
	// Missing is a name that this release has and the captured release does not. It is empty for a weaker kind of hint.
	Missing string
	// Newer means that the release is newer than the captured one.
	Newer bool
	// Otherwise is a more distant hint, to try if this release does not pass. It may be nil.
	Otherwise *Hint
}

// reader computes the hint for one package. Each package has its own reader, so that they can run in parallel.
type reader struct {
	code    *trial.Code
	catalog *catalog.Catalog
	own     catalog.History
	// lockstep are the packages that this one pins and whose version numbers match its own, as Keras's once matched TensorFlow's.
	lockstep []catalog.History
	wheels   map[string]*guess.WheelCache
}

// Hints reads the wheels of some packages. It stops reading the others once it has found an older release with the missing name.
func Hints(code *trial.Code, c *catalog.Catalog, histories ...catalog.History) map[string]*Hint {
	hints := map[string]*Hint{}
	if hasNoMessage := code.Symptom != nil && code.Symptom.Kind != schemas.Warning; hasNoMessage {
		return hints
	}
	ctx, cancel := context.WithTimeout(c.Context(), readingTime)
	defer cancel()
	clues := guess.Clues(&code.Failure)
	var readers []*reader
	for _, h := range histories {
		readers = append(readers, &reader{code: code, catalog: c, own: h, lockstep: lockstepWith(code, c, h, clues), wheels: map[string]*guess.WheelCache{}})
	}
	found := make([]*Hint, len(readers))
	var reading sync.WaitGroup
	for i, r := range readers {
		reading.Go(func() {
			// A cancelled read looks like a file without the name.
			if h := r.guess(ctx, clues, code.Failure.MissingModule); h != nil && ctx.Err() == nil {
				if found[i] = h; h.Missing != "" && !h.Newer {
					cancel()
				}
			}
		})
	}
	reading.Wait()
	for i, h := range histories {
		hints[h.Name] = found[i]
	}
	return hints
}

func lockstepWith(code *trial.Code, c *catalog.Catalog, h catalog.History, clues []guess.Clue) (lockstep []catalog.History) {
	for _, clue := range clues {
		name := Owner(code, clue.Module)
		isListed := slices.ContainsFunc(lockstep, func(other catalog.History) bool { return other.Name == name })
		if name == "" || isListed || frameworks.SamePackage(h.Name, name) || !frameworks.SamePackage(h.Name, pinner(code, name)) {
			continue
		}
		if pinned, ok := c.History(name); ok && pep440.Series(pinned.Captured(), 2) == pep440.Series(h.Captured(), 2) {
			lockstep = append(lockstep, pinned)
		}
	}
	return lockstep
}

func (r *reader) guess(ctx context.Context, clues []guess.Clue, missingModule string) *Hint {
	if r.own.Name == frameworks.Python {
		if minor := frameworks.PythonWith(missingModule); minor != "" && minor != r.own.Captured() {
			return &Hint{Version: minor, Missing: missingModule, Newer: pep440.Compare(minor, r.own.Captured()) > 0}
		}
		return nil
	}
	older := r.firstOf(ctx, clues, false)
	if older != nil && older.Missing != "" && catalog.RunsSomewhere(r.own.Releases[r.own.Position(older.Version)]) {
		return r.whileDeprecated(ctx, older)
	}
	named := slices.DeleteFunc(slices.Clone(clues), func(clue guess.Clue) bool { return clue.Name == "" })
	return cmp.Or(r.firstOf(ctx, named, true), older)
}

// firstOf returns the hint of the first clue that gives one, or nil.
func (r *reader) firstOf(ctx context.Context, clues []guess.Clue, newer bool) *Hint {
	for _, clue := range clues {
		if version := r.follow(ctx, clue, newer); version != "" {
			return &Hint{Version: version, Missing: clue.Name, Newer: newer}
		}
	}
	return nil
}

// whileDeprecated handles a name that a __getattr__ still provided, with a warning, long after its definition was removed.
func (r *reader) whileDeprecated(ctx context.Context, defined *Hint) *Hint {
	refusal, refused := guess.Refusal(&r.code.Failure)
	if !refused {
		return defined
	}
	// Only the releases after the last one with the definition matter.
	since := *r
	first := r.own.Position(defined.Version) + 1
	since.own.Releases, since.own.BadEnd, since.lockstep = r.own.Releases[first:], r.own.BadEnd-first, nil
	at := r.own.Position(since.follow(ctx, refusal, false))
	// A patch release may reword the error, but the name was removed at the start of its series.
	for at >= first && pep440.Series(r.own.Releases[at].Label, 2) == pep440.Series(r.own.Releases[at+1].Label, 2) {
		at--
	}
	if at < first {
		return defined
	}
	return &Hint{Version: r.own.Releases[at].Label, Missing: defined.Missing, Otherwise: defined}
}

// follow returns the nearest release that differs from the captured one in a clue, or "".
func (r *reader) follow(ctx context.Context, clue guess.Clue, newer bool) string {
	holder := provider(r.code, clue.Module)
	if frameworks.SamePackage(r.own.Name, holder) {
		return r.read(ctx, clue, r.own, newer)
	}
	at := slices.IndexFunc(r.lockstep, func(h catalog.History) bool { return h.Name == holder })
	if at < 0 {
		return ""
	}
	series := pep440.Series(r.read(ctx, clue, r.lockstep[at], newer), 2)
	for _, release := range releasesOnSide(r.own, newer) {
		if pep440.Series(release.Label, 2) == series {
			return release.Label
		}
	}
	return ""
}

// releasesOnSide returns the final releases that are newer or older than the bad end, the nearest first.
func releasesOnSide(h catalog.History, newer bool) []axis.Release {
	releases := slices.Clone(h.Releases[h.BadEnd+1:])
	if !newer {
		releases = slices.Clone(h.Releases[:h.BadEnd])
		slices.Reverse(releases)
	}
	return slices.DeleteFunc(releases, func(r axis.Release) bool { return r.Version.IsPreRelease() })
}

func (r *reader) read(ctx context.Context, clue guess.Clue, h catalog.History, newer bool) string {
	if r.wheels[h.Name] == nil {
		byLabel := map[string]pyindex.Release{}
		for _, release := range h.Releases {
			byLabel[release.Label] = release.Release
		}
		r.wheels[h.Name] = guess.NewWheelCache(func(ctx context.Context, version string) (fs.FS, error) {
			return r.catalog.Wheel(ctx, h.Name, byLabel[version])
		})
	}
	var versions []string
	for _, release := range releasesOnSide(h, newer) {
		versions = append(versions, release.Label)
	}
	return r.wheels[h.Name].Nearest(ctx, clue, h.Captured(), versions)
}

// Favour makes the release after the hinted one likelier to be the first bad release than all others together.
func (h *Hint) Favour(releases *axis.Releases) {
	if h.Otherwise != nil {
		h.Otherwise.Favour(releases)
	}
	at := releases.Position(h.Version)
	if at == axis.None || at == releases.End() {
		return
	}
	var total float64
	for _, point := range releases.Points {
		total += point.Odds
	}
	next := &releases.Points[at+1]
	next.Odds, next.Spare = next.Odds+total, next.Spare && !next.Yanked
	// The ends of a series are tried first, so a boundary at a patch release splits its series.
	for i := at + 1; i <= releases.End() && releases.Points[i].Series == releases.Points[at].Series; i++ {
		releases.Points[i].Series += "+"
	}
}
