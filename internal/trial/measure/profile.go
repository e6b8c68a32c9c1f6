package measure

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

var address = regexp.MustCompile(` at 0x[0-9a-f]+`)

// ownSeconds returns each function's own time, under a name that is the same in every environment.
func ownSeconds(profile []schemas.Function) map[string]float64 {
	seconds := map[string]float64{}
	for _, f := range profile {
		name := address.ReplaceAllString(f.Name, "")
		if file, inLibrary := site.Relative(f.File); inLibrary {
			name += " (" + file + ")"
		} else if f.File != "" {
			name += " (" + filepath.Base(f.File) + ")"
		}
		seconds[name] += f.Own
	}
	return seconds
}

// Grown returns the few functions whose own time rises most from one profile to another.
func Grown(before, after []schemas.Function) (grown []schemas.Growth) {
	const (
		most       = 5
		leastShare = 0.1
	)
	from, to := ownSeconds(before), ownSeconds(after)
	rise := func(name string) float64 { return to[name] - from[name] }
	names := slices.SortedFunc(maps.Keys(to), func(a, b string) int { return cmp.Or(cmp.Compare(rise(b), rise(a)), cmp.Compare(a, b)) })
	for _, name := range names[:min(len(names), most)] {
		if rise(name) > 0 && rise(name) >= leastShare*rise(names[0]) {
			grown = append(grown, schemas.Growth{Function: name, From: from[name], To: to[name]})
		}
	}
	return grown
}

// Busiest returns the library functions in which much of a profile's time is spent, as a stack with the busiest innermost.
func Busiest(profile []schemas.Function) (frames []schemas.Frame) {
	const leastShare = 0.1
	var most float64
	for _, f := range slices.SortedFunc(slices.Values(profile), func(a, b schemas.Function) int { return cmp.Compare(b.Total, a.Total) }) {
		if file, inLibrary := site.Relative(f.File); inLibrary && f.Total >= leastShare*most {
			most, frames = max(most, f.Total), append(frames, schemas.Frame{File: file, Function: f.Name})
		}
	}
	slices.Reverse(frames)
	return frames
}
