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

// readingTime bounds the reading of wheels, which is only there to save time.
const readingTime = 20 * time.Second

// Hint is a release that may pass, by what its files hold.
type Hint struct {
	Version string
	// Missing is the name that the release has and the captured one lacks. It is empty for a hint of a looser kind.
	Missing string
	// Newer means that the release is above the captured one.
	Newer bool
	// Otherwise is a farther hint, for when this one's release does not pass. It may be nil.
	Otherwise *Hint
}

// reader makes a hint about one package. Each has its own, so that they can work side by side.
type reader struct {
	code    *trial.Code
	catalog *catalog.Catalog
	own     catalog.History
	// inStep are the packages that it pins and that are numbered like it, as Keras was like TensorFlow.
	inStep  []catalog.History
	shelves map[string]*guess.Shelf
}

// Hints reads the wheels of some packages. It gives up on the rest once it has found where a missing name was.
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
		readers = append(readers, &reader{code: code, catalog: c, own: h, inStep: inStepWith(code, c, h, clues), shelves: map[string]*guess.Shelf{}})
	}
	found := make([]*Hint, len(readers))
	var reading sync.WaitGroup
	for i, r := range readers {
		reading.Go(func() {
			// A read that was cut short looks like a file without the name.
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

func inStepWith(code *trial.Code, c *catalog.Catalog, h catalog.History, clues []guess.Clue) (inStep []catalog.History) {
	for _, clue := range clues {
		name := Owner(code, clue.Module)
		isListed := slices.ContainsFunc(inStep, func(other catalog.History) bool { return other.Name == name })
		if name == "" || isListed || frameworks.AreOne(h.Name, name) || !frameworks.AreOne(h.Name, pinner(code, name)) {
			continue
		}
		if pinned, ok := c.History(name); ok && pep440.Series(pinned.Captured(), 2) == pep440.Series(h.Captured(), 2) {
			inStep = append(inStep, pinned)
		}
	}
	return inStep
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

// whileDeprecated allows for a name that a __getattr__ served, with a warning, long after its definition went.
func (r *reader) whileDeprecated(ctx context.Context, defined *Hint) *Hint {
	refusal, refused := guess.Refusal(&r.code.Failure)
	if !refused {
		return defined
	}
	// Only the releases since the definition matter.
	since := *r
	first := r.own.Position(defined.Version) + 1
	since.own.Releases, since.own.BadEnd, since.inStep = r.own.Releases[first:], r.own.BadEnd-first, nil
	at := r.own.Position(since.follow(ctx, refusal, false))
	// A patch release may reword a refusal, but the name went at the start of its series.
	for at >= first && pep440.Series(r.own.Releases[at].Label, 2) == pep440.Series(r.own.Releases[at+1].Label, 2) {
		at--
	}
	if at < first {
		return defined
	}
	return &Hint{Version: r.own.Releases[at].Label, Missing: defined.Missing, Otherwise: defined}
}

// follow returns the nearest release that a clue tells from the captured one, or "".
func (r *reader) follow(ctx context.Context, clue guess.Clue, newer bool) string {
	holder := provider(r.code, clue.Module)
	if frameworks.AreOne(r.own.Name, holder) {
		return r.read(ctx, clue, r.own, newer)
	}
	at := slices.IndexFunc(r.inStep, func(h catalog.History) bool { return h.Name == holder })
	if at < 0 {
		return ""
	}
	series := pep440.Series(r.read(ctx, clue, r.inStep[at], newer), 2)
	for _, release := range away(r.own, newer) {
		if pep440.Series(release.Label, 2) == series {
			return release.Label
		}
	}
	return ""
}

// away returns the ordinary releases on one side of the bad end, the nearest first.
func away(h catalog.History, newer bool) []axis.Release {
	releases := slices.Clone(h.Releases[h.BadEnd+1:])
	if !newer {
		releases = slices.Clone(h.Releases[:h.BadEnd])
		slices.Reverse(releases)
	}
	return slices.DeleteFunc(releases, func(r axis.Release) bool { return r.Version.IsPreRelease() })
}

func (r *reader) read(ctx context.Context, clue guess.Clue, h catalog.History, newer bool) string {
	if r.shelves[h.Name] == nil {
		byLabel := map[string]pyindex.Release{}
		for _, release := range h.Releases {
			byLabel[release.Label] = release.Release
		}
		r.shelves[h.Name] = guess.NewShelf(func(ctx context.Context, version string) (fs.FS, error) {
			return r.catalog.Wheel(ctx, h.Name, byLabel[version])
		})
	}
	var versions []string
	for _, release := range away(h, newer) {
		versions = append(versions, release.Label)
	}
	return r.shelves[h.Name].Nearest(ctx, clue, h.Captured(), versions)
}

// Favour makes the step after the hint's release likelier than all others together.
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
