package runner

import (
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// differences lists how a run differed from the reporter's: the machine, then packages, then environment variables.
func differences(spec trial.Spec, code *trial.Code, installed map[string]string, seen *trial.Observation) []schemas.Difference {
	list := []schemas.Difference{}
	add := func(kind, name, captured, here string) {
		if captured != here {
			list = append(list, schemas.Difference{Kind: kind, Name: name, Captured: captured, Here: here})
		}
	}
	for _, fact := range host.Facts {
		add(fact.Kind, fact.Name, fact.Of(code.Fingerprint), fact.Of(*seen.Fingerprint))
	}
	inFreeze := map[string]bool{}
	for _, p := range code.Packages {
		inFreeze[p.Name] = true
		// A dependency that another release does not have is not worth listing.
		direct := p.Use == schemas.Imported && p.BundledIn == "" || p.Use == schemas.Loaded
		version := installed[p.Name]
		if (direct || p.Use != "" && version != "") && !pep440.Same(p.Version, version) {
			add("package", p.Name, p.Version, version)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(installed)) {
		if !inFreeze[name] && !spec.Environment.AsInstalled {
			add("package", name, "", installed[name])
		}
	}
	given := envvars.Map(spec.Variables.Set)
	names := slices.AppendSeq(slices.Collect(maps.Keys(seen.Variables)), maps.Keys(code.Environment))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		_, explicit := given[name]
		_, captured := code.Environment[name]
		// Every run has a locale and a hash seed, whether or not the bundle names them.
		supplied := !captured && (envvars.OfLocale(name) || name == "PYTHONHASHSEED")
		if run, _ := envvars.SplitXLAFlags(seen.Variables[name]); name == envvars.XLAFlags && !explicit {
			theirs, _ := envvars.SplitXLAFlags(code.Environment[name])
			supplied = run == theirs
		}
		if envvars.Allowed(name) && !supplied || explicit && !envvars.Secret(name) {
			add("environment", name, quoteEmpty(code.Environment, name), quoteEmpty(seen.Variables, name))
		}
	}
	return list
}

// quoteEmpty distinguishes an empty variable from an unset one: an empty CUDA_VISIBLE_DEVICES hides every GPU.
func quoteEmpty(vars map[string]string, name string) string {
	if value, set := vars[name]; set && value == "" {
		return `""`
	}
	return vars[name]
}
