package bisect

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reprobox/reprobox/internal/bisection"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
	"github.com/reprobox/reprobox/schemas"
)

var worlds = flag.Int("worlds", 1200, "how many random worlds to bisect")

// cause is a range of a package's releases that has the captured bug, from 1.from up to but excluding 1.until.
type cause struct {
	name        string
	from, until int
}

func (c cause) String() string { return fmt.Sprintf("%s>=1.%d,<1.%d", c.name, c.from, c.until) }

func (c cause) covers(version string) bool {
	return version != "" && c.from <= minor(version) && minor(version) < c.until
}

func minor(version string) int {
	number, _ := strconv.Atoi(strings.TrimPrefix(version, "1."))
	return number
}

// randomWorld is the text of a world and of its options, with the ground truth that they were generated from.
type randomWorld struct {
	*rand.Rand
	text, options string
	releases      int
	// captured holds the reporter's release of each package.
	captured map[string]int
	causes   []cause
	// spoiled holds the packages that have an unusable release. loose means that lib works with any release of dep.
	spoiled          map[string]bool
	secondBug, loose bool
	// second is the range of the second bug. It raises at the same point as the captured one.
	second cause
	// cameBack is the earlier range of a bug that was fixed for a while. reworded is a range with the captured type but another message.
	cameBack, reworded *cause
	// runs is how many the budget allows, or zero for any number.
	runs int
}

var randomPackages = []string{"lib", "dep", "other"}

func newRandomWorld(seed uint64) *randomWorld {
	w := &randomWorld{Rand: rand.New(rand.NewPCG(seed, 0)), captured: map[string]int{}, spoiled: map[string]bool{}}
	w.releases = 3 + w.IntN(10)
	w.addLine("pythons 3.11 3.10")
	for _, name := range randomPackages {
		var versions []string
		for i := range w.releases {
			versions = append(versions, fmt.Sprint("1.", i))
		}
		w.addLine("package %s %s", name, strings.Join(versions, " "))
		w.captured[name] = 1 + w.IntN(w.releases-1)
	}
	w.couple()
	w.addLine("imports lib==1.%d other==1.%d", w.captured["lib"], w.captured["other"])
	w.addLine("beside dep==1.%d", w.captured["dep"])
	for _, name := range randomPackages {
		w.spoilReleases(name)
	}
	w.addBugs()
	w.chooseOptions()
	w.addBehaviours()
	if w.oneIn(3) {
		w.runs = 1 + w.IntN(25)
	}
	return w
}

func (w *randomWorld) addLine(format string, args ...any) {
	w.text += fmt.Sprintf(format+"\n", args...)
}

func (w *randomWorld) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *randomWorld) anyOf(choices ...string) string { return choices[w.IntN(len(choices))] }

// couple decides how lib's releases depend on dep's.
func (w *randomWorld) couple() {
	old, limit := 1+w.IntN(w.captured["lib"]), 1+w.IntN(w.captured["dep"])
	switch w.IntN(5) {
	case 0:
		w.addLine("lib requires dep")
		w.loose = true
	case 1:
		w.addLine("lib requires dep=={v}")
		w.captured["dep"] = w.captured["lib"]
	case 2:
		w.addLine("lib needs dep=={v}")
		w.captured["dep"] = w.captured["lib"]
	case 3:
		w.addLine("lib<1.%d requires dep<1.%d", old, limit)
		w.addLine("lib>=1.%d requires dep", old)
	default:
		w.addLine("lib requires dep")
		w.addLine("lib<1.%d needs dep<1.%d", old, limit)
	}
	if w.oneIn(4) {
		w.addLine("lib dated never")
	}
}

func (w *randomWorld) spoilReleases(name string) {
	for i := range w.releases {
		if i != w.captured[name] && w.oneIn(8) {
			w.spoiled[name] = true
			w.addLine("%s==1.%d %s", name, i, w.anyOf("broken", "broken", "yanked", "wheel none", "python <3.11"))
		}
	}
}

func (w *randomWorld) addBugs() {
	// A bug of another kind hides whether some releases have the captured one.
	if name := w.anyOf(randomPackages...); w.oneIn(2) {
		from := w.IntN(w.releases)
		if other := (cause{name, from, from + 1 + w.IntN(3)}); !other.covers(fmt.Sprint("1.", w.captured[name])) {
			w.secondBug, w.second = true, other
			w.addLine("bug %s raises KeyError: unrelated", other)
		}
	}
	names := slices.Clone(randomPackages)
	w.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	count := 1
	if w.oneIn(5) {
		count = 2
	}
	raiser := w.anyOf(randomPackages...)
	for _, name := range names[:count] {
		c := cause{name: name, from: 1 + w.IntN(w.captured[name]), until: w.captured[name] + 1 + w.IntN(w.releases)}
		if w.oneIn(10) {
			c.from = 0
		}
		w.causes = append(w.causes, c)
		w.addLine("bug %s in %s", c, raiser)
	}
	switch c := w.causes[0]; {
	case c.from > 1 && w.oneIn(4):
		until := 1 + w.IntN(c.from-1)
		w.cameBack = &cause{c.name, w.IntN(until), until}
		w.addLine("bug %s in %s", w.cameBack, raiser)
	case c.from > 0 && w.oneIn(5):
		w.reworded = &cause{c.name, w.IntN(c.from), c.from}
		w.addLine("bug %s in %s raises ValueError: too few rows to fit", w.reworded, raiser)
	}
}

// addBehaviours adds what a run may do besides hitting a bug: run for ever, fail later, start slowly, block or skip the statement.
func (w *randomWorld) addBehaviours() {
	stretch := func() cause {
		from := w.IntN(w.releases)
		return cause{w.anyOf(w.causes[0].name, w.anyOf(randomPackages...)), from, from + 1 + w.IntN(4)}
	}
	if w.oneIn(3) {
		w.addLine("endless")
	}
	if w.oneIn(3) {
		w.addLine("later %s raises AssertionError: too few rows", stretch())
	}
	// A delay longer than the widest margin cannot be distinguished from training.
	if w.oneIn(3) {
		w.addLine("delay %d %s", 1+w.IntN(18), stretch())
	}
	if blocked := stretch(); w.oneIn(4) && !blocked.covers(fmt.Sprint("1.", w.captured[blocked.name])) {
		w.spoiled[blocked.name] = true
		w.addLine("%s %s", w.anyOf("hang", "hang", "skip"), blocked)
	}
}

func (w *randomWorld) chooseOptions() {
	name := w.anyOf(w.causes[0].name, w.causes[0].name, "lib")
	older := func(name string) int { return w.IntN(w.captured[name]) }
	switch w.IntN(10) {
	case 0, 1:
		w.options = fmt.Sprintf(`{"Package": %q, "Good": "1.%d"}`, name, older(name))
	case 2:
		w.options = fmt.Sprintf(`{"Package": %q, "FindFix": true}`, name)
	case 3:
		lib := older("lib")
		w.options = fmt.Sprintf(`{"GoodEnv": {"packages": {"lib": "1.%d", "dep": "1.%d", "other": "1.%d"}}}`, lib, min(lib, w.captured["dep"]), older("other"))
	case 4:
		w.options = `{"Jobs": 3}`
	case 5:
		w.options = fmt.Sprintf(`{"Package": "dep", "Replay": {"With": ["lib==1.%d"]}}`, older("lib"))
	case 6:
		w.options = fmt.Sprintf(`{"Package": %q}`, w.anyOf(randomPackages...))
	default:
		w.options = "{}"
	}
}

// bugs returns every range in which the captured statement fails with the captured type.
func (w *randomWorld) bugs() []cause {
	all := slices.Clone(w.causes)
	for _, other := range []*cause{w.cameBack, w.reworded} {
		if other != nil {
			all = append(all, *other)
		}
	}
	return all
}

// isPlain reports whether the world has one cause, and nothing that could hide its first release.
func (w *randomWorld) isPlain() bool {
	c := w.causes[0]
	return len(w.bugs()) == 1 && c.from > 0 && len(w.spoiled) == 0 && !w.secondBug && w.loose
}

// check compares a result with the ground truth.
func (w *randomWorld) check(result *schemas.Bisection) error {
	c, isOpen := w.causes[0], w.options == "{}" || w.options == `{"Jobs": 3}`
	accounted := slices.ContainsFunc(result.Searched, func(s schemas.Searched) bool { return s.Package == c.name }) ||
		slices.ContainsFunc(result.NotSearched, func(s schemas.NotSearched) bool { return s.Package == c.name })
	// The release before the reporter's is always tried, if it runs and the package is searched first.
	cameBackNow := w.cameBack != nil && c.from == w.captured[c.name] && w.isOnlyHiddenBy(w.cameBack) && (isOpen || strings.Contains(w.options, c.name))
	switch hasBoundary := result.Outcome == schemas.Found || result.Outcome == schemas.Range; {
	case !accounted:
		return fmt.Errorf("%s is listed neither as searched nor as not searched", c.name)
	case !hasBoundary && result.Package != "":
		return errors.New("it names a package, and blames none")
	case result.Unfinished && result.Outcome == schemas.NotAVersionBug:
		return errors.New("a spent budget clears the versions")
	case result.Outcome == schemas.NotAVersionBug && len(w.causes) == 1 && c.from > 0 && !w.spoiled[c.name] && !w.secondBug && w.loose && w.bugs()[len(w.bugs())-1].from > 0:
		return errors.New("it clears the versions, though older releases run and pass")
	case isOpen && w.isPlain() && !result.Unfinished && (result.Outcome != schemas.Found || result.Package != c.name):
		return fmt.Errorf("nothing stands in the way of finding %s", c)
	case result.Outcome == schemas.Found && cameBackNow && result.Package == c.name && result.FirstBad != "" && minor(result.FirstBad) != c.from:
		return errors.New("it names a bug that was fixed, and not its return")
	case result.Outcome == schemas.Found && w.reworded != nil && result.Package == c.name && result.FirstBad != "" && minor(result.FirstBad) < c.from &&
		w.isOnlyHiddenBy(w.reworded) && !strings.Contains(result.Summary, fmt.Sprintf("1.%d is the first with", c.from)):
		return errors.New("the headline has only the older of two bugs")
	case result.Unfinished && result.Confidence == 0 && strings.Contains(w.text, "delay"): // only the confirmation distinguishes a slow start from a pass
	case hasBoundary && result.Package != "":
		return w.checkBoundary(result)
	}
	return nil
}

func (w *randomWorld) isOnlyHiddenBy(other *cause) bool {
	return len(w.causes) == 1 && !w.secondBug && len(w.spoiled) == 0 && other.name == w.causes[0].name
}

// checkBoundary compares a boundary with the ground truth: one of the causes must really appear or disappear across it.
func (w *randomWorld) checkBoundary(result *schemas.Bisection) error {
	passing, failing := result.LastGood, result.FirstBad
	olderFails := failing == ""
	if olderFails {
		passing, failing = result.FirstFixed, result.LastBad
	}
	if passing == "" {
		return nil // a range that is open at one end claims only that one release fails
	}
	if distance := minor(failing) - minor(passing); result.Outcome == schemas.Found && distance != 1 && distance != -1 {
		return errors.New("its two sides are not neighbours")
	}
	passes, fails := map[string]string{result.Package: passing}, map[string]string{result.Package: failing}
	for _, change := range result.AlsoChanged {
		passes[change.Name], fails[change.Name] = change.From, change.To
		if olderFails {
			passes[change.Name], fails[change.Name] = change.To, change.From
		}
	}
	var crossed []string
	causes := w.bugs()
	if result.Errors != nil || result.Unfinished {
		causes = append(slices.Clone(causes), w.second)
		if !slices.ContainsFunc(result.Errors, func(e schemas.ErrorSince) bool { return e.Captured }) && !olderFails && result.Errors != nil {
			return errors.New("it does not report the first release with the captured error")
		}
	}
	for _, c := range causes {
		if c.covers(fails[c.name]) && !c.covers(passes[c.name]) {
			crossed = append(crossed, c.name)
		}
	}
	for _, c := range append(w.bugs(), w.second) {
		if c.covers(passes[c.name]) {
			return fmt.Errorf("its good side has the bug %s", c)
		}
	}
	if crossed == nil {
		return errors.New("no cause appears or disappears there")
	}
	for _, culprit := range result.Culprits {
		if !slices.Contains(crossed, culprit) {
			return fmt.Errorf("%s is innocent", culprit)
		}
	}
	isTogether := slices.ContainsFunc(result.Together, func(c schemas.Change) bool { return slices.Contains(crossed, c.Name) })
	admits := slices.ContainsFunc(result.Notes, func(note string) bool { return strings.Contains(note, "the culprit may be") })
	if !slices.Contains(crossed, result.Package) && !isTogether && !admits {
		return fmt.Errorf("it names %s, which does not matter", result.Package)
	}
	return nil
}

// spendingWorld ends the budget after some runs.
type spendingWorld struct {
	*simulated.World
	left  atomic.Int64
	spend context.CancelCauseFunc
}

func (w *spendingWorld) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	if w.left.Add(-1) == -1 {
		w.spend(bisection.ErrBudget)
	}
	return w.World.Run(ctx, spec, progress)
}

func (w *randomWorld) bisect(t *testing.T) (*schemas.Bisection, error) {
	ctx, spend := context.WithCancelCause(t.Context())
	defer spend(nil)
	world := &spendingWorld{World: parseWorld(t, w.text), spend: spend}
	world.left.Store(int64(cmp.Or(w.runs, -1)))
	return bisectIn(ctx, world.World, world, parseOptions(t, w.options))
}

// A failure prints its world and its options, which make a file for testdata.
func TestNoOutcomeIsWrong(t *testing.T) {
	const parts = 4
	if testing.Short() {
		*worlds = min(*worlds, 200)
	}
	for part := range parts {
		t.Run(fmt.Sprint(part), func(t *testing.T) {
			t.Parallel()
			outcomes := map[string]int{}
			for seed := part; seed < *worlds; seed += parts {
				truth := newRandomWorld(uint64(seed))
				result, err := truth.bisect(t)
				if err == nil {
					outcomes[result.Outcome]++
					err = truth.check(result)
				}
				if err != nil {
					t.Fatalf("seed %d, with a budget of %d runs: %v\n%s%s%s\n%s", seed, truth.runs, err, truth.text, prompt, truth.options, transcript(t, truth.text, truth.options))
				}
			}
			// A bisection that never gave an answer would pass the checks above too.
			t.Log(outcomes)
			if outcomes[schemas.Found] < *worlds/parts/4 {
				t.Errorf("too few worlds end in found: %v", outcomes)
			}
		})
	}
}
