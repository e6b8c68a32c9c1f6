package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/schemas"
)

// Checkup shows what a machine has, and the fix for what it lacks.
func Checkup(c schemas.Checkup) Page {
	p := Page{Title: "This machine can replay bundles", Tone: Good}
	if !c.Ready {
		p.Title, p.Tone = "This machine cannot replay bundles yet", Bad
	}
	for _, check := range c.Checks {
		p.add(check.Name, join("\n", check.Status+": "+check.Detail, labelled("Fix:", check.Fix)))
	}
	return p
}

// Installation shows where the extension went, and how to use it.
func Installation(i schemas.Installation) Page {
	p := Page{Title: "The extension is installed for " + i.Python, Lead: []string{"in " + i.Package}}
	p.Footer = "In a notebook, run %load_ext reprobox, and %reprobox after a failure."
	if i.Autoload != "" {
		p.Footer = "New kernels start the journal by themselves, through " + i.Autoload + ". After a failure, run %reprobox."
	}
	return p
}

// Cache shows the cache's size, and its environments from the one used last.
func Cache(c schemas.Cache) Page {
	p := Page{Title: fmt.Sprintf("The cache holds %s of its %s", humanize.Bytes(c.Bytes), humanize.Bytes(c.LimitBytes)), Lead: []string{"in " + c.Path}}
	if c.FreedBytes > 0 {
		p.add("Freed", humanize.Bytes(c.FreedBytes))
	}
	var rows [][]string
	for _, env := range slices.Backward(c.Environments) {
		// An environment is shown by the packages that the fewest others share.
		sharers := func(name string) (n int) {
			for _, other := range c.Environments {
				if other.Packages[name] == env.Packages[name] {
					n++
				}
			}
			return n
		}
		names := slices.Sorted(maps.Keys(env.Packages))
		slices.SortStableFunc(names, func(a, b string) int { return sharers(a) - sharers(b) })
		for i, name := range names {
			names[i] += " " + env.Packages[name]
		}
		used := "unfinished"
		if !env.Used.IsZero() {
			used = "used " + humanize.Time(env.Used)
		}
		rows = append(rows, []string{humanize.Bytes(env.Bytes), used, cmp.Or(labelled("the image", env.Image), strings.Join(first(names, 3), ", "))})
	}
	p.add("Environments", first(table(rows), 30)...)
	if len(rows) > 1 {
		p.Footer = "Environments share the files that they have in common, so their sizes add up to more."
	}
	return p
}
