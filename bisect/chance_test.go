package bisect

import (
	"flag"
	"fmt"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

var bisections = flag.Int("bisections", 40, "how often to bisect a failure that comes by chance, at each of nine rates")

const slowWorld = "package lib 1.0 1.1 1.2 1.3 1.4 1.5 1.6 1.7 1.8 1.9 1.10 1.11\nimports lib\nseconds 600\n"

// blames bisects a bug of a rate, with and without bounds, and counts how often each release is blamed.
func blames(t *testing.T, condition string, rate float64, times int) map[string]int {
	t.Helper()
	blamed := map[string]int{}
	for dice := range times {
		w := parseWorld(t, fmt.Sprintf("%sbug %s chance:%.1f/%d\n", slowWorld, condition, rate, dice))
		options := Options{}
		if dice%2 == 0 {
			options = Options{Package: "lib", Good: "1.0"}
		}
		result, err := run(t.Context(), &w.Bundle, options, w, nil)
		if err != nil {
			t.Fatal(err)
		}
		if result.Outcome == schemas.Found || result.Outcome == schemas.Range {
			blamed[result.FirstBad+result.LastBad]++
		}
	}
	return blamed
}

func TestChanceIsNotBlamedOnARelease(t *testing.T) {
	for tenths := 1; tenths <= 9; tenths++ {
		t.Run(fmt.Sprint(10*tenths, "%"), func(t *testing.T) {
			t.Parallel()
			wrong := 0
			for _, count := range blames(t, "", float64(tenths)/10, *bisections) {
				wrong += count
			}
			t.Logf("%d of %d", wrong, *bisections)
			if 1000*wrong >= *bisections {
				t.Errorf("a release is blamed in %d of %d bisections", wrong, *bisections)
			}
		})
	}
}

func TestARegressionThatComesByChanceIsFound(t *testing.T) {
	const times = 40
	blamed := blames(t, "lib>=1.6", 0.7, times)
	if len(blamed) != 1 || blamed["1.6"] < times/2 {
		t.Errorf("of %d bisections, these blame each release: %v", times, blamed)
	}
}
