// Package question holds what a bisection was asked: the failure, its suspects, the user's flags, and the axes that follow from those.
// A Question gives the same answers however often it is asked, and knows nothing of the trials.
package question

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"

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

// Flags are the user's. All may be left out.
type Flags struct {
	catalog.Choice
	// Spec is what they ask of every trial.
	Spec    trial.Spec
	GoodEnv *schemas.LastGood
	Images  []string
	// Confirm is how many runs of each side rule out chance.
	Confirm int
	// OnlyGoodEnv ends the search, with no finding, if the good environment fails at the same point too.
	OnlyGoodEnv bool
	// NoPins saves the trials that only show what the reporter can install, for a caller that finds that out itself.
	NoPins bool
}

// Question is one bisection's.
type Question struct {
	Flags
	Code     *trial.Code
	Catalog  *catalog.Catalog
	Suspects suspects.Suspects
	// Repository is nil if there is none to search.
	Repository *catalog.Repository
	// Base is the spec that the search starts from.
	Base trial.Spec
	// Chosen is the one package that the flags ask about, or nil.
	Chosen *catalog.History
	// Cuts are the codes without slow cells to try, the boldest first.
	Cuts []slowcells.Cut

	near   []string
	hints  map[string]*suspects.Hint
	axes   map[axisID]*axis.Releases
	dates  map[trial.Key]dates
	images map[trial.Key]*Question
}

// New returns the question of some flags. The package that the repository builds is the first suspect.
func New(code *trial.Code, c *catalog.Catalog, repository *catalog.Repository, flags Flags) (*Question, error) {
	q := blank(code, c, flags)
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

func blank(code *trial.Code, c *catalog.Catalog, flags Flags) *Question {
	return &Question{
		Flags: flags, Code: code, Catalog: c, Suspects: suspects.Find(code), Base: flags.Spec,
		axes: map[axisID]*axis.Releases{}, dates: map[trial.Key]dates{}, images: map[trial.Key]*Question{},
	}
}

// usualCUDA returns where the trials get their CUDA if no flag says: on a GPU, each release has its own.
func (q *Question) usualCUDA() string {
	m := q.Catalog.Machine
	if !m.NVIDIA || m.OS != "linux" || m.Channel != nil || q.Spec.Device == trial.CPU || q.Images != nil || cuda.IsLibrary(pep508.Normalize(q.Package)) {
		return ""
	}
	return trial.Built
}

// choose settles the package and its bounds. The package is --package, or else that of the wheels of --versions, or the first suspect.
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
		return errors.New("the code uses no package that could be bisected; name one with --package")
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

// BadEnd returns the trial that is taken to fail.
func (q *Question) BadEnd(base trial.Spec) ledger.Trial {
	switch {
	case q.Images != nil:
		return ledger.At(axis.OfImages(q.Images, base), len(q.Images)-1)
	case q.Chosen != nil:
		return ledger.At(q.Between(*q.Chosen, q.Chosen.BadEnd, base).Axis, 0)
	}
	return ledger.Of(ledger.AsCaptured, base)
}

// Width returns how many points lie between the user's bounds, both included, or a usual number without any.
func (q *Question) Width() int {
	const usual = 12
	if h := q.Chosen; h != nil && h.Good != "" {
		return 1 + max(h.BadEnd-h.Position(h.Good), h.Position(h.Good)-h.BadEnd)
	}
	return cmp.Or(len(q.Images), usual)
}

// IsHeld reports whether the user's flags fix a package's version.
func (q *Question) IsHeld(name string) bool {
	env := q.Spec.Environment
	if name == frameworks.Python {
		return env.Python != ""
	}
	return env.Pins[name] != "" || env.Changes(name)
}

// IsAskedAbout reports whether the flags leave a suspect to be searched. To choose the only package excludes nothing.
func (q *Question) IsAskedAbout(name string) bool {
	if q.Chosen == nil || frameworks.AreOne(q.Chosen.Name, name) {
		return true
	}
	return q.Versions == nil && q.Bad == "" && !slices.ContainsFunc(q.Suspects.Packages(), func(other string) bool { return !frameworks.AreOne(q.Chosen.Name, other) })
}

// Pinned returns a spec with packages held at versions. The user's own pins stand.
func (q *Question) Pinned(spec trial.Spec, pins map[string]string) trial.Spec {
	spec.Environment.Pins = map[string]string{}
	maps.Copy(spec.Environment.Pins, pins)
	maps.Copy(spec.Environment.Pins, q.Spec.Environment.Pins)
	return spec
}

// InImage returns the question of a failing image, as if its packages were the reporter's and a passing image's were a good environment.
func (q *Question) InImage(passing, failing *ledger.Result) *Question {
	key := failing.Spec.Key()
	if q.images[key] == nil {
		code := withPackages(q.Code, failing.Run.Packages)
		flags := Flags{Spec: failing.Spec, Confirm: q.Confirm, GoodEnv: &schemas.LastGood{Packages: passing.Run.Packages}}
		q.images[key] = blank(code, q.Catalog.For(code, failing.Spec), flags)
	}
	return q.images[key]
}

// withPackages returns the code as if its reporter had had a run's packages.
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
