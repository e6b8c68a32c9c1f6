package report

import (
	"fmt"

	"github.com/reprobox/reprobox/schemas"
)

// Extent says how much a bundle holds.
func Extent(e schemas.Extent) string {
	return fmt.Sprintf("%s in %s, and %s", count(e.Lines, "line"), count(e.Cells, "cell"), count(e.Packages, "package"))
}

// Shrinking shows what is left of a bundle.
func Shrinking(s *schemas.Shrinking) Page {
	p := Page{Title: "Shrunk to " + Extent(s.After), Lead: []string{fmt.Sprintf("from %s, with %s", Extent(s.Before), count(s.Trials, "replay"))}}
	p.add("Code", first(split(code(s.Cells)), 60)...)
	p.add("Bundle", s.Path)
	if !s.Complete {
		p.Footer = "The time limit came first."
		p.Next = []Step{{"To go on", Command("reprobox", "shrink", s.Path)}}
	}
	return p
}
