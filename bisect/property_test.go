package bisect

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

var worlds = flag.Int("worlds", 1200, "how many random worlds to bisect")

// cause is a stretch of a package's releases, 1.from up to but without 1.until, that has the captured bug.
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

// randomWorld is the text of a world and of options, with the truth that they were made from.
type randomWorld struct {
	*rand.Rand
	text, options string
	releases      int
	// captured holds the reporter's release of each package.
	captured map[string]int
	causes   []cause
	// spoiled holds the packages that have an unusable release. loose means that lib runs beside any dep.
	spoiled          map[string]bool
	secondBug, loose bool
	// second is that other bug's stretch. It raises at the same point as the captured one.
	second cause
}

var randomPackages = []string{"lib", "dep", "other"}

func newRandomWorld(seed uint64) *randomWorld {
	w := &randomWorld{Rand: rand.New(rand.NewPCG(seed, 0)), captured: map[string]int{}, spoiled: map[string]bool{}}
	w.releases = 3 + w.IntN(10)
	w.say("pythons 3.11 3.10")
	for _, name := range randomPackages {
		var versions []string
		for i := range w.releases {
			versions = append(versions, fmt.Sprint("1.", i))
		}
		w.say("package %s %s", name, strings.Join(versions, " "))
		w.captured[name] = 1 + w.IntN(w.releases-1)
	}
	w.couple()
	w.say("imports lib==1.%d other==1.%d", w.captured["lib"], w.captured["other"])
	w.say("beside dep==1.%d", w.captured["dep"])
	for _, name := range randomPackages {
		w.spoilReleases(name)
	}
	w.addBugs()
	w.chooseOptions()
	w.addCourses()
	return w
}

func (w *randomWorld) say(format string, args ...any) { w.text += fmt.Sprintf(format+"\n", args...) }

func (w *randomWorld) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *randomWorld) anyOf(choices ...string) string { return choices[w.IntN(len(choices))] }

// couple decides how lib's releases depend on dep's.
func (w *randomWorld) couple() {
	old, limit := 1+w.IntN(w.captured["lib"]), 1+w.IntN(w.captured["dep"])
	switch w.IntN(5) {
	case 0:
		w.say("lib requires dep")
		w.loose = true
	case 1:
		w.say("lib requires dep=={v}")
		w.captured["dep"] = w.captured["lib"]
	case 2:
		w.say("lib needs dep=={v}")
		w.captured["dep"] = w.captured["lib"]
	case 3:
		w.say("lib<1.%d requires dep<1.%d", old, limit)
		w.say("lib>=1.%d requires dep", old)
	default:
		w.say("lib requires dep")
		w.say("lib<1.%d needs dep<1.%d", old, limit)
	}
	if w.oneIn(4) {
		w.say("lib dated never")
	}
}

func (w *randomWorld) spoilReleases(name string) {
	for i := range w.releases {
		if i != w.captured[name] && w.oneIn(8) {
			w.spoiled[name] = true
			w.say("%s==1.%d %s", name, i, w.anyOf("broken", "broken", "yanked", "wheel none", "python <3.11"))
		}
	}
}

func (w *randomWorld) addBugs() {
	// A bug of another kind hides whether some releases have the captured one.
	if name := w.anyOf(randomPackages...); w.oneIn(2) {
		from := w.IntN(w.releases)
		if other := (cause{name, from, from + 1 + w.IntN(3)}); !other.covers(fmt.Sprint("1.", w.captured[name])) {
			w.secondBug, w.second = true, other
			w.say("bug %s raises KeyError: unrelated", other)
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
		w.say("bug %s in %s", c, raiser)
	}
}

// addCourses adds what a run may do besides meeting a bug: go on for ever, fail later, start slowly, block or skip the statement.
func (w *randomWorld) addCourses() {
	stretch := func() cause {
		from := w.IntN(w.releases)
		return cause{w.anyOf(w.causes[0].name, w.anyOf(randomPackages...)), from, from + 1 + w.IntN(4)}
	}
	if w.oneIn(3) {
		w.say("endless")
	}
	if w.oneIn(3) {
		w.say("later %s raises AssertionError: too few rows", stretch())
	}
	// A delay that the widest confirmation does not outlast cannot be told from training.
	if w.oneIn(3) {
		w.say("delay %d %s", 1+w.IntN(18), stretch())
	}
	if blocked := stretch(); w.oneIn(4) && !blocked.covers(fmt.Sprint("1.", w.captured[blocked.name])) {
		w.spoiled[blocked.name] = true
		w.say("%s %s", w.anyOf("hang", "hang", "skip"), blocked)
	}
}

func (w *randomWorld) chooseOptions() {
	name := w.anyOf(w.causes[0].name, w.causes[0].name, "lib")
	older := func(name string) int { return w.IntN(w.captured[name]) }
	switch w.IntN(8) {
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
	default:
		w.options = "{}"
	}
}

// check holds a boundary to the truth: across it, one of the causes must really come or go.
func (w *randomWorld) check(result *schemas.Bisection) error {
	passing, failing := result.LastGood, result.FirstBad
	olderFails := failing == ""
	if olderFails {
		passing, failing = result.FirstFixed, result.LastBad
	}
	if passing == "" {
		return nil // a range that is open at one end claims only that one release fails
	}
	if apart := minor(failing) - minor(passing); result.Outcome == schemas.Found && apart != 1 && apart != -1 {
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
	causes := w.causes
	if result.Errors != nil {
		causes = append(slices.Clone(causes), w.second)
		if !slices.ContainsFunc(result.Errors, func(e schemas.ErrorSince) bool { return e.Captured }) && !olderFails {
			return errors.New("it does not say since when the captured error comes")
		}
	}
	for _, c := range causes {
		if c.covers(fails[c.name]) && !c.covers(passes[c.name]) {
			crossed = append(crossed, c.name)
		}
	}
	for _, c := range append(slices.Clone(w.causes), w.second) {
		if c.covers(passes[c.name]) {
			return fmt.Errorf("its good side has the bug %s", c)
		}
	}
	if crossed == nil {
		return errors.New("no cause comes or goes there")
	}
	for culprit := range strings.SplitSeq(cmp.Or(result.Culprit, crossed[0]), " and ") {
		if !slices.Contains(crossed, culprit) {
			return fmt.Errorf("%s is innocent", culprit)
		}
	}
	if result.Culprit == "" && !slices.ContainsFunc(result.Notes, func(note string) bool { return strings.Contains(note, "the culprit may be") }) {
		return errors.New("it names no culprit, and does not say so")
	}
	return nil
}

// checkWithNoFlags holds a search of everything to a world with one cause.
func (w *randomWorld) checkWithNoFlags(result *schemas.Bisection) error {
	if w.options != "{}" || len(w.causes) != 1 {
		return nil
	}
	c := w.causes[0]
	searched := slices.IndexFunc(result.Searched, func(s schemas.Searched) bool { return s.Package == c.name })
	accounted := searched >= 0 || slices.ContainsFunc(result.NotSearched, func(s schemas.NotSearched) bool { return s.Package == c.name })
	switch {
	case !accounted:
		return fmt.Errorf("%s is neither searched nor said not to be", c.name)
	case result.Outcome == schemas.NotAVersionBug && c.from > 0 && !w.spoiled[c.name] && !w.secondBug && w.loose:
		return errors.New("it clears the versions, though every older release runs")
	}
	return nil
}

// A failure prints its world and its options, which make a file for testdata.
func TestFoundIsNeverWrong(t *testing.T) {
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
				w := parseWorld(t, truth.text)
				result, err := bisectIn(t.Context(), w, w, parseOptions(t, truth.options))
				if err == nil {
					outcomes[result.Outcome]++
					err = errors.Join(truth.check(result), truth.checkWithNoFlags(result))
				}
				if err != nil {
					t.Fatalf("seed %d: %v\n%s%s%s\n%s", seed, err, truth.text, prompt, truth.options, transcript(t, truth.text, truth.options))
				}
			}
			// A bisection that never commits itself is never wrong either.
			t.Log(outcomes)
			if outcomes[schemas.Found] < *worlds/parts/4 {
				t.Errorf("too few worlds end in found: %v", outcomes)
			}
		})
	}
}
