package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/schemas"
)

// differences lists how a run was unlike the reporter's: the machine, then packages, then variables.
func (r *replayer) differences(here schemas.Fingerprint, installed map[string]string, env []string) []schemas.Difference {
	list := []schemas.Difference{}
	add := func(kind, name, captured, here string) {
		if captured != here {
			list = append(list, schemas.Difference{Kind: kind, Name: name, Captured: captured, Here: here})
		}
	}
	for _, fact := range host.Facts {
		add(fact.Kind, fact.Name, fact.Of(r.Fingerprint), fact.Of(here))
	}
	captured := map[string]schemas.Package{}
	for _, p := range r.Packages {
		captured[p.Name] = p
		// A dependency that another release does not have is no news.
		direct := p.Use == schemas.Imported && p.BundledIn == "" || p.Use == schemas.Loaded
		if version := installed[p.Name]; (direct || p.Use != "" && version != "") && !pep440.Same(p.Version, version) {
			add("package", p.Name, p.Version, version)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(installed)) {
		if _, known := captured[name]; !known && !r.options.Here {
			add("package", name, "", installed[name])
		}
	}
	vars, given := envvars.Map(env), envvars.Map(r.options.Env)
	names := slices.AppendSeq(slices.Collect(maps.Keys(vars)), maps.Keys(r.Environment))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if _, explicit := given[name]; envvars.Allowed(name) || explicit && !envvars.Secret(name) {
			add("environment", name, quoteEmpty(r.Environment, name), quoteEmpty(vars, name))
		}
	}
	return list
}

// quoteEmpty keeps an empty variable apart from an unset one: an empty CUDA_VISIBLE_DEVICES hides every GPU.
func quoteEmpty(vars map[string]string, name string) string {
	if value, set := vars[name]; set && value == "" {
		return `""`
	}
	return vars[name]
}

// qualify puts unlike hardware first in a pass, since that pass says little about the reporter's machine.
func qualify(result *schemas.Replay, captured schemas.Fingerprint) {
	if result.Verdict != schemas.Passed {
		return
	}
	var unlike []string
	for _, d := range result.Differences {
		if d.Kind == "hardware" {
			unlike = append(unlike, fmt.Sprintf("%s: %s here, %s there", d.Name, d.Here, d.Captured))
		}
	}
	if unlike == nil && host.SawGPU(captured) && !host.SawGPU(*result.Fingerprint) {
		unlike = []string{"the framework saw no GPU here"}
	}
	if unlike != nil {
		result.Reason = fmt.Sprintf("On hardware unlike the reporter's (%s), the code that failed ran to its end.", strings.Join(unlike, "; "))
	}
}
