// Package question holds the input of a bisection: the failure, its suspects, the user's flags, and the axes derived from them.
// A Question knows nothing of the trials, so its methods return the same values every time.
package question

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/strategy/slowcells"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// Flags are the user's options. All are optional.
type Flags struct {
	catalog.Choice
	// Spec holds the options that apply to every trial.
	Spec    trial.Spec
	GoodEnv *schemas.LastGood
	Images  []string
	// Confirm is how many extra runs of each side of a boundary rule out flakiness.
	Confirm int
	// OnlyGoodEnv ends the search, with no finding, if the good environment fails at the failure point too.
	OnlyGoodEnv bool
	// NoPins skips the trials that only check which pins the reporter can install. It is for a caller that checks this itself.
	NoPins bool
}

// Question is the input of one bisection.
type Question struct {
	Flags
	Code     *trial.Code
	Catalog  *catalog.Catalog
	Suspects suspects.Suspects
	// Repository is nil if there is none to search.
	Repository *catalog.Repository
	// Base is the spec that the search starts from.
	Base trial.Spec
	// Chosen is the package that the flags select, or nil.
	Chosen *catalog.History
	// Cuts are versions of the code with slow cells removed. The one that removes the most comes first.
	Cuts []slowcells.Cut

	top    []string
	hints  map[string]*suspects.Hint
	axes   map[axisID]*axis.Releases
	dates  map[trial.Key]dates
	images map[trial.Key]*Question
}

// New returns the Question for a failure and the user's flags. The package that the repository builds is the first suspect.
func New(code *trial.Code, c *catalog.Catalog, repository *catalog.Repository, flags Flags) (*Question, error) {
	q := newQuestion(code, c, flags)
	q.Base.Controlled, q.Repository = true, repository
	q.Base.Environment.CUDA = cmp.Or(q.Base.Environment.CUDA, q.usualCUDA())
	if repository != nil {
		all := q.Suspects.Packages()
		all = append(all, slices.Sorted(maps.Keys(q.Suspects.Pinners))...)
		if at := slices.IndexFunc(all, func(name string) bool { return repository.Project(repository.Head(), name) != nil }); at >= 0 {
			q.Suspects = q.Suspects.WithFirst(all[at])
		}
	}
	if flags.Package+flags.Good+flags.Bad != "" || flags.Versions != nil {
		if err := q.choose(); err != nil {
			return nil, err
		}
	}
	return q, c.Err()
}

func newQuestion(code *trial.Code, c *catalog.Catalog, flags Flags) *Question {
	return &Question{
		Flags: flags, Code: code, Catalog: c, Suspects: suspects.Find(code), Base: flags.Spec,
		axes: map[axisID]*axis.Releases{}, dates: map[trial.Key]dates{}, images: map[trial.Key]*Question{},
	}
}

// usualCUDA returns the default for --cuda: on an NVIDIA GPU, each release gets the CUDA that it was built against.
func (q *Question) usualCUDA() string {
	m := q.Catalog.Machine
	if !m.NVIDIA || m.OS != "linux" || m.Channel != nil || q.Spec.Device == trial.CPU || q.Images != nil || cuda.IsLibrary(pep508.Normalize(q.Package)) {
		return ""
	}
	return trial.Built
}

// choose selects the package and its bounds. The package is --package, or else that of the wheels in --versions, or else the first suspect.
func (q *Question) choose() error {
	choice := q.Choice
	for _, text := range choice.Versions {
		if name, _, isFile := pyindex.SplitFileName(filepath.Base(text)); isFile {
			choice.Package = cmp.Or(choice.Package, name)
		}
	}
	if all := q.Suspects.Packages(); len(all) > 0 {
		choice.Package = cmp.Or(choice.Package, all[0])
	}
	if choice.Package == "" {
		return hint.Add(errors.New("the code uses no package that can be bisected"), "name a package with --package")
	}
	h, err := q.Catalog.Choose(choice)
	if err != nil {
		return err
	}
	q.Chosen = &h
	if h.Good != "" {
		good := h.Position(h.Good)
		q.FindFix = good > h.BadEnd
		q.Base.Environment.Python = cmp.Or(q.Catalog.PythonSpanning(h.Releases[good], h.Releases[h.BadEnd]), q.Base.Environment.Python)
	}
	return nil
}

// BadEnd returns the trial that is assumed to fail, called the bad end: the last image, the --bad release, or the captured environment.
func (q *Question) BadEnd(base trial.Spec) ledger.Trial {
	switch {
	case q.Images != nil:
		return ledger.At(axis.OfImages(q.Images, base), len(q.Images)-1)
	case q.Chosen != nil:
		return ledger.At(q.Between(*q.Chosen, q.Chosen.BadEnd, base).Axis, 0)
	}
	return ledger.Of(ledger.AsCaptured, base)
}

// Width returns how many points lie between the user's bounds, both included. Without bounds it returns a typical number.
func (q *Question) Width() int {
	const usual = 12
	if h := q.Chosen; h != nil && h.Good != "" {
		return 1 + max(h.BadEnd-h.Position(h.Good), h.Position(h.Good)-h.BadEnd)
	}
	return cmp.Or(len(q.Images), usual)
}

// IsPinned reports whether the user's flags pin a package's version.
func (q *Question) IsPinned(name string) bool {
	env := q.Spec.Environment
	if name == frameworks.Python {
		return env.Python != ""
	}
	return env.Pins[name] != "" || env.Changes(name)
}

// IsSelected reports whether the flags allow a suspect to be searched. Choosing the only suspect package does not exclude Python.
func (q *Question) IsSelected(name string) bool {
	if q.Chosen == nil || frameworks.SamePackage(q.Chosen.Name, name) {
		return true
	}
	return q.Versions == nil && q.Bad == "" && !slices.ContainsFunc(q.Suspects.Packages(), func(other string) bool { return !frameworks.SamePackage(q.Chosen.Name, other) })
}

// Pinned returns spec with the given pins. The user's own pins take precedence.
func (q *Question) Pinned(spec trial.Spec, pins map[string]string) trial.Spec {
	spec.Environment.Pins = map[string]string{}
	maps.Copy(spec.Environment.Pins, pins)
	maps.Copy(spec.Environment.Pins, q.Spec.Environment.Pins)
	return spec
}

// InImage returns the Question for a search inside a failing image.
// It treats that image's packages as the reporter's, and the passing image's packages as the good environment.
func (q *Question) InImage(passing, failing *ledger.Result) *Question {
	key := failing.Spec.Key()
	if q.images[key] == nil {
		code := withPackages(q.Code, failing.Run.Packages)
		flags := Flags{Spec: failing.Spec, Confirm: q.Confirm, GoodEnv: &schemas.LastGood{Packages: passing.Run.Packages}}
		q.images[key] = newQuestion(code, q.Catalog.For(code, failing.Spec), flags)
	}
	return q.images[key]
}

// withPackages returns a copy of code in which the reporter's packages are replaced with versions.
func withPackages(code *trial.Code, versions map[string]string) *trial.Code {
	moved := *code
	moved.Packages = nil
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		p := schemas.Package{Use: schemas.Dependency}
		for _, each := range frameworks.Released(name) {
			if own := code.Package(each); own != nil && own.Name == each && own.Use != "" {
				p = *own
			}
		}
		p.Name, p.Version, p.Origin = name, versions[name], nil
		moved.Packages = append(moved.Packages, p)
	}
	return &moved
}
