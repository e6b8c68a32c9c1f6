package report

import (
	"fmt"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// Extent says how much a bundle holds.
func Extent(e schemas.Extent) string {
	return fmt.Sprintf("%s in %s, and %s", count(e.Lines, "line"), count(e.Cells, "cell"), count(e.Packages, "package"))
}

// Shrinking shows what is left of a bundle.
func Shrinking(s *schemas.Shrinking) Page {
	p := Page{Title: "Shrunk to " + Extent(s.After), Lead: []string{fmt.Sprintf("from %s, with %s", Extent(s.Before), count(s.Trials, "replay"))}}
	p.add("Code", first(split([]string{s.Code}), 60)...)
	if s.CallAlone {
		p.add("Note", "This is the failing library call alone. Of the original code it has only the arguments that you see.")
	}
	if s.Good != nil {
		p.add("Passes", "with "+strings.Join(s.Good, ", "))
	} else {
		p.add("Note", "It was not tried on a release that works. After `reprobox bisect`, shrink keeps it passing there.")
	}
	p.add("Bundle", s.Path)
	if !s.Complete {
		p.Footer = "The time limit came first."
		p.Next = []Step{{"To go on", Command("reprobox", "shrink", s.Path)}}
	}
	p.Next = append(p.Next, Step{"For a script to paste", Command("reprobox", "export", s.Path, "--format", "script")})
	return p
}
