package search

import (
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// sequence draws releases that turn bad at a boundary. Some cannot be tested, but both ends can.
func sequence(t *rapid.T, skips bool) (answers []Answer, boundary int) {
	answers = make([]Answer, rapid.IntRange(2, 200).Draw(t, "length"))
	boundary = rapid.IntRange(1, len(answers)-1).Draw(t, "boundary")
	for i := range answers {
		if inner := i > 0 && i < len(answers)-1; !skips || !inner || rapid.Bool().Draw(t, "usable") {
			answers[i] = Bad
			if i < boundary {
				answers[i] = Good
			}
		}
	}
	return answers, boundary
}

func scan(answers []Answer) (lastGood, firstBad int) {
	firstBad = slices.Index(answers, Bad)
	for lastGood = firstBad; answers[lastGood] != Good; lastGood-- { //nolint:revive // the loop is the search
	}
	return lastGood, firstBad
}

func TestNarrowAgreesWithAScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		skips := rapid.Bool().Draw(t, "skips")
		answers, boundary := sequence(t, skips)
		var asked, announced []int
		good, bad, _ := Narrow(0, len(answers)-1, evenOdds(len(answers)), func(at int, next []int) (Answer, error) {
			if slices.Contains(asked, at) || !skips && asked != nil && !slices.Contains(announced, at) {
				t.Fatalf("%d was asked after %v, with %v announced", at, asked, announced)
			}
			asked, announced = append(asked, at), next
			return answers[at], nil
		})
		if wantGood, wantBad := scan(answers); good != wantGood || bad != wantBad || good >= boundary || bad < boundary {
			t.Fatalf("got %d and %d, and a scan gives %d and %d", good, bad, wantGood, wantBad)
		}
		if limit := bits.Len(uint(len(answers) - 1)); !skips && len(asked) > limit {
			t.Fatalf("%d trials for %d releases", len(asked), len(answers))
		}
	})
}

// A bad release here always fails within the streak. The confidence is the probability of that.
func TestNarrowFindsTheBoundaryOfAFlakyFailure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		answers, boundary := sequence(t, true)
		streak, _ := CleanRuns(rapid.IntRange(2, 23).Draw(t, "failed"), 24)
		good, bad, _ := Narrow(0, len(answers)-1, evenOdds(len(answers)), func(at int, _ []int) (Answer, error) {
			lucky := rapid.IntRange(0, streak-1).Draw(t, "lucky passes")
			for run := range streak {
				if answers[at] != Good && run >= lucky {
					return answers[at], nil
				}
			}
			return Good, nil
		})
		if good >= boundary || bad < boundary {
			t.Fatalf("%d is not between %d and %d", boundary, good, bad)
		}
	})
}

func TestTheStatedConfidenceIsKept(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, rate := range []float64{0.25, 0.5, 0.9} {
		misled, stated := 0.0, 0.0
		for range 20_000 {
			failed := 0
			for range 24 {
				if random.Float64() < rate {
					failed++
				}
			}
			if failed >= 2 {
				streak, confidence := CleanRuns(failed, 24)
				stated += 1 - confidence
				if !slices.ContainsFunc(make([]int, streak), func(int) bool { return random.Float64() < rate }) {
					misled++
				}
			}
		}
		if misled > 1.25*stated {
			t.Errorf("at a rate of %g, %g streaks were misleading, and the stated confidence allows %.0f", rate, misled, stated)
		}
	}
}

func evenOdds(n int) Odds { return slices.Repeat(Odds{1}, n) }

func TestOddsChangeTheOrderAndNeverTheResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		answers, _ := sequence(t, true)
		odds := rapid.SliceOfN(rapid.Float64Range(0, 100), len(answers), len(answers)).Draw(t, "odds")
		good, bad, _ := Narrow(0, len(answers)-1, odds, func(at int, _ []int) (Answer, error) { return answers[at], nil })
		if wantGood, wantBad := scan(answers); good != wantGood || bad != wantBad {
			t.Fatalf("got %d and %d, and a scan gives %d and %d", good, bad, wantGood, wantBad)
		}
	})
}

func TestALikelyBoundaryTakesTwoTests(t *testing.T) {
	odds := evenOdds(100)
	odds[17] = 100
	var asked []int
	_, _, _ = Narrow(0, 99, odds, func(at int, _ []int) (Answer, error) {
		asked = append(asked, at)
		if at < 17 {
			return Good, nil
		}
		return Bad, nil
	})
	if !slices.Equal(asked, []int{16, 17}) {
		t.Errorf("it asked about %v", asked)
	}
}

func TestFewestKeepsJustWhatIsNeeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfDistinct(rapid.Int(), rapid.ID).Draw(t, "items")
		needed := slices.DeleteFunc(slices.Clone(items), func(int) bool { return rapid.Bool().Draw(t, "needless") })
		got, _ := Fewest(items, func(kept []int, _ iter.Seq[[]int]) (bool, error) {
			return !slices.ContainsFunc(needed, func(item int) bool { return !slices.Contains(kept, item) }), nil
		})
		if !slices.Equal(got, needed) {
			t.Fatalf("got %v, want %v", got, needed)
		}
	})
}

func TestFewestAnnouncesTheSubsetsThatItTestsNext(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var announced [][]int
		refused := false
		items := rapid.SliceOfDistinct(rapid.Int(), rapid.ID).Draw(t, "items")
		_, _ = Fewest(items, func(kept []int, next iter.Seq[[]int]) (bool, error) {
			if refused && (len(announced) == 0 || !slices.Equal(announced[0], kept)) {
				t.Fatalf("%v was asked, and %v announced", kept, announced)
			}
			announced, refused = slices.Collect(next), rapid.Bool().Draw(t, "refused")
			return !refused, nil
		})
		if refused && len(announced) > 0 {
			t.Fatalf("%v were announced and never asked", announced)
		}
	})
}
