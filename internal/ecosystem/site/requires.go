package site

import (
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
)

// readRequires reads the lines of Requires-Dist. A line with a mistake in it still counts, as far as it can be read.
func readRequires(lines []string) []pep508.Requirement {
	var requires []pep508.Requirement
	for _, line := range lines {
		if requirement, _ := pep508.Read(line); requirement.Name != "" {
			requires = append(requires, requirement)
		}
	}
	return requires
}

// eggRequires converts an egg-info's requires.txt to lines of Requires-Dist. Its sections are headed
// [EXTRA], [:MARKER] or [EXTRA:MARKER].
func eggRequires(text string) []string {
	var lines, conditions []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			conditions = sectionConditions(strings.Trim(line, "[]"))
			continue
		}
		requirement, own, marked := strings.Cut(line, ";")
		all := slices.Clone(conditions)
		if marked {
			all = append(all, own)
		}
		if len(conditions) > 0 {
			line = requirement + " ; (" + strings.Join(all, ") and (") + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

func sectionConditions(head string) []string {
	var conditions []string
	extra, marker, _ := strings.Cut(head, ":")
	if extra != "" {
		conditions = append(conditions, `extra == "`+extra+`"`)
	}
	if marker != "" {
		conditions = append(conditions, marker)
	}
	return conditions
}

// Graph is the installed distributions, with the environment in which their requirements' markers are evaluated.
type Graph struct {
	Dists       map[string]*Dist
	Environment pep508.Environment
	// Extras maps distributions to an extra that each is assumed to have been installed with.
	Extras map[string]string
}

// Closure maps distributions to those of their requirements that apply.
type Closure map[string][]pep508.Requirement

// Has reports whether a distribution is in the closure.
func (c Closure) Has(name string) bool {
	_, found := c[name]
	return found
}

// Closure returns the named distributions and all that they require, as far as those are installed.
// A requirement such as a[x] brings in what a requires for its extra x.
//
// A requirement whose marker cannot be decided is followed, but without its specifier. That loses
// no dependency, and claims no conflict.
func (g Graph) Closure(names ...string) Closure {
	type request struct{ name, extra string }
	var queue []request
	for _, name := range names {
		queue = append(queue, request{name: name})
	}
	extras := map[string][]string{} // the extras requested of each distribution, with "" for none
	for ; len(queue) > 0; queue = queue[1:] {
		name, extra := queue[0].name, queue[0].extra
		if g.Dists[name] == nil || slices.Contains(extras[name], extra) {
			continue
		}
		extras[name] = append(extras[name], extra)
		if had := g.Extras[name]; had != "" {
			queue = append(queue, request{name: name, extra: had})
		}
		for _, requirement := range g.applicable(name, extra) {
			queue = append(queue, request{name: requirement.Name})
			for _, wanted := range requirement.Extras {
				queue = append(queue, request{name: requirement.Name, extra: wanted})
			}
		}
	}
	closure := Closure{}
	for name, asked := range extras {
		// An extra may be defined by the package's other extras.
		closure[name] = slices.DeleteFunc(g.applicable(name, asked...), func(r pep508.Requirement) bool { return r.Name == name })
	}
	return closure
}

// applicable returns the requirements of a distribution that apply for any of some extras.
func (g Graph) applicable(name string, extras ...string) []pep508.Requirement {
	var list []pep508.Requirement
	for _, requirement := range g.Dists[name].Requires {
		truth := pep508.False
		for _, extra := range extras {
			truth = max(truth, requirement.Marker.Evaluate(g.Environment, extra))
		}
		if truth == pep508.Unknown {
			requirement.Specifier = ""
		}
		if truth != pep508.False {
			list = append(list, requirement)
		}
	}
	return list
}
