package freeze

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/schemas"
)

// Counterpart is the environment that a listing is compared with: for a good environment, the failing one.
type Counterpart struct {
	schemas.LastGood
	// Used names the packages from an index that the failing code uses. It is nil where that is not known.
	Used []string
}

// CounterpartOf returns the environment in which a bundle was captured, with what its code uses.
func CounterpartOf(d schemas.Description) Counterpart {
	other := Counterpart{LastGood: Of(d)}
	for _, p := range d.Packages {
		if p.Use != "" && p.Origin == nil && p.BundledIn == "" && p.Name != "reprobox" {
			other.Used = append(other.Used, p.Name)
		}
	}
	return other
}

// version returns a package's version, under any of its names.
func (c Counterpart) version(name string) (version string) {
	for _, each := range append([]string{name}, frameworks.Siblings(name)...) {
		version = cmp.Or(version, c.Packages[each])
	}
	return version
}

func (c Counterpart) uses(name string) bool {
	return slices.ContainsFunc(c.Used, func(used string) bool { return frameworks.SamePackage(used, name) })
}

// Resolved is the environment of a listing.
type Resolved struct {
	schemas.LastGood
	// Notes say what has been assumed, and what is left out.
	Notes []string
	// isUnknown has a key for each package in the listing, and is true if its release is unknown.
	isUnknown map[string]bool
	isPartial bool
}

// Knows reports whether the listing shows a package's release, or shows that the package was not installed.
func (r Resolved) Knows(name string) bool {
	isOpen, isListed := r.isUnknown[name]
	return !isOpen && (isListed || !r.isPartial)
}

// Newest returns the newest release of a package that meets a specifier, or "".
type Newest func(name, specifier string) (string, error)

// unknown is a line that does not say which release it means.
type unknown struct {
	at     position
	reason string
}

func (u unknown) String() string { return u.at.String() + " " + u.reason }

// Resolve picks a release for each package. A range means the newest release in it, unless it also allows the counterpart's
// release, in which case the release is unknown. An unknown release is an error if the failing code uses the package, which
// would otherwise run at its failing release as if that were the good one. If newest is nil, all ranges give unknown releases.
func (l *Listing) Resolve(other Counterpart, newest Newest) (Resolved, error) {
	r := Resolved{isUnknown: map[string]bool{}, isPartial: l.IsPartial}
	r.Packages, r.Fingerprint.Python.Version = map[string]string{}, l.Python
	var fatal, leftOut []unknown
	byName := map[string][]entry{}
	for _, e := range l.entries {
		if e.name == "" {
			leftOut = append(leftOut, unknown{e.at, "names no release"})
		} else {
			byName[e.name] = append(byName[e.name], e)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		entries, others := relevant(byName[name]), other.version(name)
		if role := entries[0].role; role == absent || role == project {
			r.isUnknown[name] = role == project
			continue
		}
		open, err := r.choose(name, entries, others, newest)
		if err != nil {
			return Resolved{}, err
		}
		// A package that only a constraint names may never have been installed.
		isRequired := slices.ContainsFunc(entries, func(e entry) bool { return e.role != constraint })
		r.isUnknown[name] = open != nil || !isRequired && others == "" && other.Packages != nil
		switch {
		case open == nil:
		case other.uses(name) && isRequired && !l.IsPartial: // a user cannot add what a library's version report did not print
			fatal = append(fatal, *open)
		default:
			leftOut = append(leftOut, *open)
		}
	}
	if len(fatal) > 0 {
		err := fmt.Errorf("%s does not say which release worked, for these packages that the failing code uses:\n  %s",
			l.Name, joinFirst(fatal, maxFatalLines, "\n  "))
		err = hint.Add(err, "write the release as NAME==VERSION, or delete the line to keep the failing release")
		return Resolved{}, hint.Add(err, "run `pip list --format=freeze` to print every version")
	}
	if len(leftOut) > 0 {
		r.Notes = append(r.Notes, "left out, since the release is unknown:\n  "+joinFirst(leftOut, maxNotedLines, "\n  "))
	}
	if kept := r.missing(other.Used); len(kept) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%s has no release of these packages that the code uses, so they keep their versions from the failing environment: %s",
			l.Name, joinFirst(kept, maxFatalLines, ", ")))
	}
	return r, nil
}

// relevant returns the entries that decide a package's release.
func relevant(entries []entry) []entry {
	without := func(roles ...role) []entry {
		return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return slices.Contains(roles, e.role) })
	}
	if byPip := without(absent, fromConda); slices.ContainsFunc(byPip, entry.hasVersions) {
		return byPip
	} else if present := without(absent); len(present) > 0 {
		return present
	}
	return entries
}

// choose sets a package's release, or says why that is unknown. others is the counterpart's release, or "".
func (r *Resolved) choose(name string, entries []entry, others string, newest Newest) (*unknown, error) {
	pins := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.version == "" })
	if len(pins) == 0 {
		return r.chooseInRange(name, entries, others, newest)
	}
	pin := pins[0]
	if pin.role == alternative && len(pins) > 1 {
		pin = slices.MaxFunc(pins, func(a, b entry) int { return pep440.Compare(a.version, b.version) })
		r.Notes = append(r.Notes, fmt.Sprintf("%s is used, as the newest of %d releases that have no markers", pin.at, len(pins)))
		entries = nil
	}
	for _, e := range entries {
		if e.version != "" && !pep440.Same(pep440.Public(e.version), pep440.Public(pin.version)) || !pep440.Allows(e.specifier, pin.version) {
			return &unknown{e.at, "disagrees with " + pin.at.String()}, nil
		}
		if e.version != "" && pep440.Label(e.version) == pep440.Label(others) { // among several builds, prefer the counterpart's
			pin = e
		}
	}
	r.Packages[name] = pin.version
	return nil, nil
}

// farFuture is a version that only a range with no upper limit has.
const farFuture = "99999"

func (r *Resolved) chooseInRange(name string, entries []entry, others string, newest Newest) (*unknown, error) {
	at := entries[0].at
	var clauses []string
	for _, e := range entries {
		if e.specifier != "" {
			at, clauses = e.at, append(clauses, e.specifier)
		}
	}
	specifier := strings.Join(clauses, ",")
	switch {
	case specifier == "":
		return &unknown{at, "names no release"}, nil
	case others != "" && pep440.Allows(specifier, others):
		return &unknown{at, "also allows " + others + ", the release that it is compared with"}, nil
	case newest == nil || others == "" && pep440.Allows(specifier, farFuture):
		return &unknown{at, "is only a range"}, nil
	}
	version, err := newest(name, specifier)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at, err)
	}
	if !pep508.Pinnable(name, version) {
		return &unknown{at, "matches no release on your index"}, nil
	}
	r.Packages[name], r.Notes = version, append(r.Notes, fmt.Sprintf("%s is treated as %s, the newest release in that range", at, version))
	return nil, nil
}

func (r Resolved) missing(used []string) []string {
	return slices.DeleteFunc(slices.Clone(used), func(name string) bool { return Counterpart{LastGood: r.LastGood}.version(name) != "" })
}

// The freeze of a conda environment has hundreds of lines without a version.
const (
	maxFatalLines = 20
	maxNotedLines = 5
)

// joinFirst joins the first items, and counts the rest.
func joinFirst[T any](items []T, most int, separator string) string {
	var texts []string
	for _, item := range items[:min(len(items), most)] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(texts, separator)
}
