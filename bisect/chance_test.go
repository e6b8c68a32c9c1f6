package bisect

import (
	"flag"
	"fmt"
	"sync"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

var bisections = flag.Int("bisections", 1000, "how often to bisect a flaky failure, at each of nine rates")

const slowWorld = "package lib 1.0 1.1 1.2 1.3 1.4 1.5 1.6 1.7 1.8 1.9 1.10 1.11\nimports lib\nseconds 600\n"

// blames bisects a flaky bug with the given rate, with and without bounds, and counts how often each release is blamed.
func blames(t *testing.T, condition string, rate float64, times int) map[string]int {
	t.Helper()
	blamed := map[string]int{}
	for dice := range times {
		w := parseWorld(t, fmt.Sprintf("%sbug %s chance:%.1f/%d\n", slowWorld, condition, rate, dice))
		options := Options{}
		if dice%2 == 0 {
			options = Options{Package: "lib", Good: "1.0"}
		}
		result, err := bisectIn(t.Context(), w, w, options)
		if err != nil {
			t.Fatal(err)
		}
		if result.Outcome == schemas.Found || result.Outcome == schemas.Range {
			blamed[result.FirstBad+result.LastBad]++
		}
	}
	return blamed
}

// The manual allows one false blame in 1,024. Checking so low a rate takes thousands of bisections.
func TestFlakinessIsNotBlamedOnARelease(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes thousands of bisections")
	}
	const rates = 9
	var wrong [rates]int
	var group sync.WaitGroup
	for i := range rates {
		group.Go(func() {
			t.Run(fmt.Sprint(10*(i+1), "%"), func(t *testing.T) {
				for _, count := range blames(t, "", float64(i+1)/10, *bisections) {
					wrong[i] += count
				}
			})
		})
	}
	group.Wait()
	total := 0
	for _, count := range wrong {
		total += count
	}
	t.Logf("a release is blamed in %d of %d bisections, by rate: %v", total, rates**bisections, wrong)
	if 1024*total > rates**bisections {
		t.Error("that is more than one in 1,024")
	}
}

func TestAFlakyRegressionIsFound(t *testing.T) {
	const times = 40
	blamed := blames(t, "lib>=1.6", 0.7, times)
	if len(blamed) != 1 || blamed["1.6"] < times/2 {
		t.Errorf("of %d bisections, these blame each release: %v", times, blamed)
	}
}
