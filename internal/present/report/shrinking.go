package report

import (
	"fmt"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/schemas"
)

// Extent describes the size of a bundle's code and environment.
func Extent(e schemas.Extent) string {
	return fmt.Sprintf("%s in %s, with %s", count(e.Lines, "line"), count(e.Cells, "cell"), count(e.Packages, "package"))
}

// Shrinking shows the minimal example.
func Shrinking(s *schemas.Shrinking) Page {
	p := Page{Title: "Shrunk to " + Extent(s.After), Lead: []string{fmt.Sprintf("It started as %s. Shrinking took %s.", Extent(s.Before), count(s.Trials, "replay"))}}
	p.add("Code", first(split([]string{s.Code}), 60)...)
	if s.CallAlone {
		p.add("Note", "This is only the failing library call. It contains nothing from the original code except the arguments shown.")
	}
	if s.Good != nil {
		p.add("Passes", "with "+strings.Join(s.Good, ", "))
	} else {
		p.add("Note", hint.Join("The result was not tested on a release that works.", "run `reprobox bisect` first, and shrink will keep the code passing on the last good release"))
	}
	p.add("Bundle", s.Path)
	if !s.Complete {
		p.Lead = append(p.Lead, "The time limit was reached, so the code may shrink further.")
		p.Next = []Step{{"To continue", Command("reprobox", "shrink", s.Path)}}
	}
	p.Next = append(p.Next, Step{"To get a standalone script", Command("reprobox", "export", s.Path, "--format", "script")})
	return p
}
