package pinning

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

var worlds = flag.Int("worlds", 400, "how many random worlds to find pins in")

var names = []string{"lib", "dep", "other"}

// randomWorld has up to four failures in a row, each introduced by some release of a package. All packages are at their newest, 1.7.
type randomWorld struct {
	text string
	// lastGood has each culprit's newest release that has none of the failures.
	lastGood map[string]int
	// isPlain means that the packages can change independently, and all of their releases run.
	isPlain bool
}

func newRandomWorld(seed uint64) randomWorld {
	r := rand.New(rand.NewPCG(seed, 0))
	w := randomWorld{text: "pythons 3.11 3.10\n", lastGood: map[string]int{}}
	addLine := func(format string, args ...any) { w.text += fmt.Sprintf(format+"\n", args...) }
	for _, name := range names {
		addLine("package %s 1.0 1.1 1.2 1.3 1.4 1.5 1.6 1.7", name)
	}
	switch old, limit := 1+r.IntN(7), 1+r.IntN(7); r.IntN(7) {
	case 0:
		addLine("lib requires dep=={v}")
	case 1:
		addLine("lib requires dep\nlib<1.%d needs dep<1.%d", old, limit)
	case 2:
		addLine("lib<1.%d requires dep\nlib>=1.%[1]d requires dep>=1.%d", old, limit)
	case 3:
		addLine("lib requires dep\n%s<1.%d python <3.11", names[r.IntN(3)], old)
	case 4:
		addLine("lib requires dep\n%s==1.%d %s", names[r.IntN(3)], old-1, []string{"broken", "wheel none"}[r.IntN(2)])
	default:
		addLine("lib requires dep")
		w.isPlain = true
	}
	addLine("imports lib other")
	for i := range 1 + r.IntN(4) {
		name, from := names[r.IntN(3)], 1+r.IntN(7)
		addLine("%s %s>=1.%d in %s raises %s: failure %d", []string{"bug", "then"}[min(i, 1)], name, from, names[r.IntN(3)], []string{"ValueError", "TypeError", "KeyError", "OSError"}[i], i)
		if known, has := w.lastGood[name]; !has || from-1 < known {
			w.lastGood[name] = from - 1
		}
	}
	if r.IntN(8) == 0 {
		addLine("then raises RuntimeError: a mistake in the code")
		w.isPlain = false
	}
	return w
}

func TestWorksIsReportedOnlyForPinsThatWork(t *testing.T) {
	count, outcomes := *worlds, map[string]int{}
	if testing.Short() {
		count = min(count, 60)
	}
	for seed := range count {
		truth, runs := newRandomWorld(uint64(seed)), -1
		if seed%3 == 0 {
			runs = seed % 50
		}
		w, result := pinIn(t, truth.text, runs, Options{})
		outcomes[result.Outcome]++
		packages, want := map[string]string{"lib": "1.7", "dep": "1.7", "other": "1.7"}, []string{}
		for _, pin := range result.Pins {
			name, version, _ := strings.Cut(pin, "==")
			packages[name] = version
		}
		for _, name := range slices.Sorted(maps.Keys(truth.lastGood)) {
			want = append(want, fmt.Sprintf("%s==1.%d", name, truth.lastGood[name]))
		}
		var mistake string
		switch works := w.Works(packages, cmp.Or(result.Python, "3.11")); {
		case result.Outcome == schemas.Works && !works:
			mistake = "the pins do not work"
		case result.Outcome == schemas.NotFound && len(result.Pins) > 0:
			mistake = "it has pins that fix nothing"
		case truth.isPlain && !result.Unfinished && (result.Outcome != schemas.Works || !slices.Equal(result.Pins, want)):
			mistake = fmt.Sprint("the fewest and newest pins are ", want)
		}
		if mistake != "" {
			t.Fatalf("seed %d: %s\n%s%s runs=%d\n%s", seed, mistake, truth.text, prompt, runs, transcript(t, truth.text, fmt.Sprint("runs=", runs)))
		}
		if result.Outcome != schemas.Works && !result.Unfinished && !strings.Contains(truth.text, "a mistake") {
			outcomes["missed"]++
			t.Logf("seed %d is missed:\n%s%s", seed, truth.text, transcript(t, truth.text, ""))
		}
	}
	// A search that never gave an answer would pass the checks above too.
	if t.Log(outcomes); outcomes["missed"] > count/20 {
		t.Errorf("too many worlds end without pins: %v", outcomes)
	}
}

func TestAFlakyFailureGetsNoPins(t *testing.T) {
	searched := 0
	for dice := range 60 {
		_, result := pinIn(t, fmt.Sprintf("package kiln 1.0 1.1 1.2 1.3 1.4 1.5 1.6 1.7\nimports kiln\nbug chance:0.6/%d", dice), -1, Options{})
		if len(result.Pins)+len(result.Causes) > 0 {
			t.Errorf("dice %d: %s %v", dice, result.Summary, result.Pins)
		}
		searched += len(result.Remaining)
	}
	if searched < 20 {
		t.Errorf("only %d first runs failed", searched)
	}
}
