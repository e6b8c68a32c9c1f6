package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// Bar is one release's bar in a chart of a value, time or memory use.
type Bar struct {
	Version, Summary string
	// Percent is the bar's length relative to the longest. Marked means that the measurement changes at this release.
	Percent int
	Marked  bool
}

func bars(b *schemas.Bisection) (all []Bar) {
	// A value can change while its mean stays the same. Equal bars would hide the change, so it is only described in words.
	if slices.ContainsFunc(b.Steps, func(step schemas.Step) bool { return step.Package == b.Package && hasEqualSides(b, step) }) {
		return nil
	}
	var longest float64
	for _, each := range b.Series {
		longest = max(longest, math.Abs(each.Amount))
	}
	for _, each := range b.Series {
		bar := Bar{Version: each.Version, Summary: each.Summary}
		if longest > 0 {
			bar.Percent = int(math.Round(math.Abs(each.Amount) / longest * 100))
		}
		bar.Marked = slices.ContainsFunc(b.Steps, func(step schemas.Step) bool {
			return step.Package == b.Package && (step.FirstBad == each.Version || step.FirstFixed == each.Version)
		})
		all = append(all, bar)
	}
	return all
}

// barLines draws bars in text.
func barLines(all []Bar) []string {
	const percentPerCell = 4
	var rows [][]string
	for _, bar := range all {
		row := []string{bar.Version, "▏" + strings.Repeat("█", (bar.Percent+percentPerCell/2)/percentPerCell), bar.Summary}
		if bar.Marked {
			row = append(row, "← changes here")
		}
		rows = append(rows, row)
	}
	return table(rows)
}

// slowerFunctions lists the functions that became slower at each release where the time changed.
func slowerFunctions(b *schemas.Bisection) []string {
	var rows [][]string
	for _, step := range b.Steps {
		for _, each := range step.Grown {
			row := []string{fmt.Sprintf("%.0f → %.0f ms", each.From*1000, each.To*1000), shorten(each.Function, 100)}
			if len(b.Steps) > 1 {
				row = slices.Insert(row, 0, step.FirstBad+step.LastBad)
			}
			rows = append(rows, row)
		}
	}
	return table(rows)
}

// changes lists the changes in a value that the reason does not already mention.
func changes(reason string, m schemas.Measure) (lines []string) {
	for _, change := range m.Changes {
		if !strings.Contains(reason, change) {
			lines = append(lines, OneLine(change))
		}
	}
	return lines
}

func furtherChanges(b *schemas.Bisection) (lines []string) {
	for _, step := range b.Steps {
		lines = append(lines, changes(b.Reason, step.Measure)...)
	}
	return lines
}

func measureOf(m *schemas.Measure) string {
	if m == nil {
		return ""
	}
	return shorten(OneLine(m.Summary), 60)
}

// hasEqualSides reports whether the bars of the releases before and after a change would look the same.
func hasEqualSides(b *schemas.Bisection, step schemas.Step) bool {
	const visible = 0.02
	var amounts []float64
	for _, each := range b.Series {
		if slices.Contains([]string{step.LastGood, step.FirstBad, step.LastBad, step.FirstFixed}, each.Version) {
			amounts = append(amounts, math.Abs(each.Amount))
		}
	}
	return len(amounts) == 2 && math.Abs(amounts[0]-amounts[1]) <= visible*max(amounts[0], amounts[1])
}
