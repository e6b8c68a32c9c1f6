package freeze

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/schemas"
)

// Changes lists what differs between two maps: of versions if kind is empty, and otherwise of plain text.
func Changes(kind string, from, to map[string]string) []schemas.Change {
	same := pep440.Same
	if kind != "" {
		same = func(a, b string) bool { return a == b }
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
	slices.Sort(names)
	list := []schemas.Change{}
	for _, name := range slices.Compact(names) {
		isOurs := kind == "" && name == "reprobox" // it runs none of the code, and only some freezes list it
		if !same(from[name], to[name]) && !isOurs {
			list = append(list, schemas.Change{Kind: kind, Name: name, From: from[name], To: to[name]})
		}
	}
	return list
}

// MachineChanges lists the differences in hardware, system and environment variables, as far as both sides know them.
func MachineChanges(from, to schemas.LastGood) (list []schemas.Change) {
	for _, fact := range host.Facts {
		a, b := fact.Of(from.Fingerprint), fact.Of(to.Fingerprint)
		probed := from.Fingerprint.OS.Family != "" && to.Fingerprint.OS.Family != ""
		// An image's files may show only 3.11, where a process reports 3.11.7.
		bothKnown := a != "" && b != "" && !strings.HasPrefix(a, b+".") && !strings.HasPrefix(b, a+".")
		if a != b && (probed || fact.Unprobed && bothKnown) {
			list = append(list, schemas.Change{Kind: fact.Kind, Name: fact.Name, From: a, To: b})
		}
	}
	if from.Environment != nil && to.Environment != nil {
		list = append(list, Changes("environment", quoteEmpty(from.Environment), quoteEmpty(to.Environment))...)
	}
	return list
}

// quoteEmpty distinguishes a variable that is set but empty from one that is not set.
func quoteEmpty(vars map[string]string) map[string]string {
	quoted := map[string]string{}
	for name, value := range vars {
		if !envvars.UsualLocale(name, value) { // older records have no locale
			quoted[name] = cmp.Or(value, `""`)
		}
	}
	return quoted
}
