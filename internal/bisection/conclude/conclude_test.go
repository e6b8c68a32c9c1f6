package conclude_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
)

const (
	toy     = "pythons 3.8\npackage toy 1.0 1.1 1.2 1.3 1.4 1.5\nimports toy\n"
	withDep = toy + "package dep 1.0 1.1 1.2 1.3 1.4 1.5\n"
)

// scenario is a world, a fixed list of trials to run in it, and the expected conclusion. Package plan is not involved.
type scenario struct {
	world string
	flags question.Flags
	// probes are releases, as in "toy 1.2", or an environment variable to unset. They are run after the bad end.
	probes []string
	// needs is how many of the steps that conclude then asks for are taken before the budget ends. Zero means all of them.
	needs int
	want  string
}

type bench struct {
	*testing.T
	ledger.Ledger
	world *simulated.World
	q     *question.Question
}

func (b *bench) take(step *ledger.Step) {
	if step == nil {
		return
	}
	entry := b.Append(*step)
	for more := len(step.Specs) > 0; more; {
		spec := step.Specs[entry.Runs]
		spec.Margin = step.Margin
		if len(b.Entries()) > 1 {
			spec.Point = b.Entries()[0].Last.Point
		}
		run, err := b.world.Run(b.Context(), spec, trial.Progress{})
		if err != nil {
			b.Fatal(err)
		}
		more = b.Record(entry, run)
	}
}

func (b *bench) probe(text string) {
	e := conclude.From(&b.Ledger, b.q).Evidence
	name, version, isRelease := strings.Cut(text, " ")
	if !isRelease {
		_, step := e.Ask(ledger.Of(ledger.VariablesUnset, e.Base.WithoutVariable(name), b.q.Variables()...))
		b.take(step)
		return
	}
	releases := b.q.Older(name, e.Base)
	_, step := e.Probe(releases, releases.Position(version))
	b.take(step)
}

func (s scenario) play(t *testing.T) string {
	world, err := simulated.Parse(s.world)
	if err != nil {
		t.Fatal(err)
	}
	b, code := &bench{T: t, world: world}, trial.CodeOf(&world.Bundle)
	if b.q, err = question.New(code, catalog.New(t.Context(), world, code, s.flags.Spec, false), nil, s.flags); err != nil {
		t.Fatal(err)
	}
	b.take(conclude.From(&b.Ledger, b.q).Needs[0])
	for taken := 1; ; taken++ {
		for _, text := range s.probes { // they must run again after the margin widens
			b.probe(text)
		}
		now := conclude.From(&b.Ledger, b.q)
		if again := conclude.From(&b.Ledger, b.q); describe(again.Finding) != describe(now.Finding) || len(again.Needs) != len(now.Needs) {
			t.Fatal("one ledger gives two conclusions")
		}
		switch {
		case taken == s.needs:
			return describe(now.CutShort())
		case now.Needs == nil:
			return describe(now.Finding)
		}
		b.take(now.Needs[0])
	}
}

func describe(found conclude.Finding) string {
	b, isBoundary := found.Outcome.(*conclude.Boundary)
	if !isBoundary {
		return strings.TrimPrefix(fmt.Sprintf("%T", found.Outcome), "conclude.")
	}
	text := fmt.Sprintf("%s %s to %s", b.Releases.Name, b.Passing.Label, b.Failing.Label)
	for _, onset := range b.Later {
		text += ", then " + onset.First.Label
	}
	for _, change := range b.Together {
		text += ", with " + change.Name
	}
	for _, other := range found.Workarounds {
		text += ", or " + other.Releases.Name
	}
	if !b.Proven {
		text += ", unproven"
	}
	return text
}

func playAll(t *testing.T, scenarios map[string]scenario) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			if got := s.play(t); got != s.want {
				t.Errorf("got %q, want %q", got, s.want)
			}
		})
	}
}

// In each world the reporter has 1.5, 1.0 passes, and what 1.2 does decides where the boundary is.
func TestWhatARunShowsAboutTheFailure(t *testing.T) {
	const since13 = toy + "bug toy>=1.3\n"
	from10 := []string{"toy 1.0"}
	playAll(t, map[string]scenario{
		"it fails there in the same way":      {world: since13 + "bug toy==1.2", probes: from10, want: "toy 1.1 to 1.2"},
		"it fails there in another way":       {world: since13 + "bug toy==1.2 raises KeyError: 3", probes: from10, want: "toy 1.1 to 1.2, then 1.3"},
		"it gets past it, and exits normally": {world: since13, probes: from10, want: "toy 1.2 to 1.3"},
		"it gets past it, and fails later":    {world: since13 + "later toy==1.2 raises KeyError: 3", probes: from10, want: "toy 1.2 to 1.3"},
		"it is still working, long after":     {world: since13 + "endless", probes: from10, want: "toy 1.2 to 1.3"},
		"it is only slower to fail":           {world: since13 + "endless\nbug toy==1.2\ndelay 12 toy==1.2", probes: from10, want: "toy 1.1 to 1.2"},
		"it is stuck":                         {world: since13 + "hang toy==1.2", probes: from10, want: "toy 1.1 to 1.3"},
		"it never reaches it":                 {world: since13 + "skip toy==1.2", probes: from10, want: "toy 1.1 to 1.3"},
		"it cannot be imported":               {world: since13 + "toy==1.2 broken", probes: from10, want: "toy 1.1 to 1.3"},
		"it passes, but has lost the GPU":     {world: since13 + "gpu\ntoy==1.2 cpu-only", probes: from10, want: "toy 1.1 to 1.3"},
		"the bad end does not fail after all": {world: toy, want: "NoFailure"},
	})
}

func TestFoundOnlyIf(t *testing.T) {
	const sinceBoth = withDep + "toy requires dep\nbug toy>=1.1 dep>=1.4"
	playAll(t, map[string]scenario{
		"flakiness is ruled out":            {world: toy + "bug toy>=1.5", probes: []string{"toy 1.4"}, needs: 2, want: "toy 1.4 to 1.5, unproven"},
		"a pass is no accident":             {world: toy + "bug toy>=1.5\nbug toy<1.5 runs:01", probes: []string{"toy 1.4"}, want: "TooFlaky"},
		"the other packages stay the same":  {world: withDep + "toy<1.3 requires dep<1.3\ntoy requires dep\nbug dep>=1.4", probes: []string{"toy 1.2"}, want: "dep 1.3 to 1.4"},
		"a package tied to it is named too": {world: withDep + "toy requires dep=={v}\nbug dep>=1.3", probes: []string{"toy 1.2"}, want: "toy 1.2 to 1.3, with dep"},
		"no later package explains it":      {world: sinceBoth, probes: []string{"toy 1.0"}, want: "Unattributed"},
		"the later of two is the answer":    {world: sinceBoth, probes: []string{"toy 1.0", "dep 1.0"}, want: "dep 1.3 to 1.4, or toy"},
		"it was not reintroduced since":     {world: toy + "bug toy>=1.1,<1.4\nbug toy>=1.5", probes: []string{"toy 1.0"}, want: "toy 1.4 to 1.5"},
		"both sides ran on the same Python": {world: "pythons 3.11 3.8\npackage toy 1.0 1.1\ntoy==1.0 python <3.9\nimports toy\nbug python>=3.9", probes: []string{"toy 1.0"}, want: "Unattributed"},
	})
}

func TestARangeNamesAPackageOnlyIfThatMatters(t *testing.T) {
	playAll(t, map[string]scenario{
		"nothing else changes with it": {world: toy + "bug toy>=1.3", probes: []string{"toy 1.0"}, needs: 1, want: "toy 1.0 to 1.5, unproven"},
		"a dependency changes too":     {world: withDep + "toy requires dep=={v}\nbug dep>=1.3", probes: []string{"toy 1.0"}, needs: 1, want: "Unattributed"},
		"no older release runs":        {world: toy + "toy<1.5 broken\nbug toy>=1.3", probes: []string{"toy 1.0"}, want: "Uncleared"},
	})
}

func TestNotAVersionBugOnlyIf(t *testing.T) {
	const always = toy + "bug toy\n"
	chosen := func(good string) question.Flags {
		return question.Flags{Choice: catalog.Choice{Package: "toy", Good: good}}
	}
	playAll(t, map[string]scenario{
		"another cause was shown":         {world: toy + "variable TF_FAST=1\nbug TF_FAST=1", probes: []string{"TF_FAST"}, want: "OtherCause"},
		"it fails as far back as it goes": {world: always, probes: []string{"toy 1.0"}, want: "Cleared"},
		"and not before that":             {world: always, probes: []string{"toy 1.1"}, want: "Uncleared"},
		"with each suspect in the traceback": {
			world: withDep + "toy requires dep\nbug toy in dep", probes: []string{"toy 1.0"}, want: "Uncleared",
		},
		"whatever was diagnosed":      {world: always + "diagnosis no-gpu", probes: []string{"toy 1.4"}, want: "Uncleared"},
		"whatever the bounds":         {world: always, flags: chosen("1.3"), probes: []string{"toy 1.3"}, want: "Uncleared"},
		"whichever package is chosen": {world: withDep + "toy requires dep\nbug dep>=1.3", flags: chosen(""), probes: []string{"toy 1.0"}, want: "Uncleared"},
		"whatever the budget":         {world: always, probes: []string{"toy 1.0"}, needs: 1, want: "Unknown"},
		"and with the real data":      {world: always + "stand-in rows.csv", probes: []string{"toy 1.0"}, want: "OnlySyntheticData"},
	})
}
