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

// Checkup shows the result of each of doctor's checks, with the fix for each that failed.
func Checkup(c schemas.Checkup) Page {
	p := Page{Title: "This machine can replay bundles", Tone: Good}
	if !c.Ready {
		p.Title, p.Tone = "This machine cannot replay bundles yet", Bad
	}
	for _, check := range c.Checks {
		label := check.Name
		if label == "isolation" { // the check's name in JSON
			label = "sandbox"
		}
		p.add(label, join("\n", check.Status+": "+check.Detail, labelled("hint:", check.Fix)))
	}
	return p
}

// Installation shows where the extension was installed, and how to use it.
func Installation(i schemas.Installation) Page {
	p := Page{Title: "The extension is installed for " + i.Python, Lead: []string{"in " + i.Package}}
	p.Instruction = "In a notebook, run %load_ext reprobox. After a failure, run %reprobox."
	if i.Autoload != "" {
		p.Instruction = "New kernels load the extension automatically, from " + i.Autoload + ". After a failure, run %reprobox."
	}
	return p
}

// Cache shows the cache's size, and its environments, most recently used first.
func Cache(c schemas.Cache) Page {
	p := Page{Title: fmt.Sprintf("The cache uses %s of its %s limit", humanize.Bytes(c.Bytes), humanize.Bytes(c.LimitBytes)), Lead: []string{"in " + c.Path}}
	if c.FreedBytes > 0 {
		p.add("Freed", humanize.Bytes(c.FreedBytes))
	}
	var rows [][]string
	for _, env := range slices.Backward(c.Environments) {
		// An environment is identified by the packages that it shares with the fewest other environments.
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
		p.add("Note", "Environments share identical files, so their sizes add up to more than the total.")
	}
	return p
}
