// Package bisect finds the release of a package at which a bundle's failure comes or goes.
//
// The captured failure is the test: a trial that reproduces it is bad, and one that gets past it is good, whatever
// comes later. One with another error at the same point is still broken. Any other is skipped, never blamed.
package bisect

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/reprobox/reprobox/internal/machine/pyreader"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/runner/dispatch"
	"github.com/reprobox/reprobox/replay"
	"github.com/reprobox/reprobox/schemas"
)

// Options are the flags of `reprobox bisect`. All may be left out.
type Options struct {
	// Package is a distribution's name, the name that the code imports it by, python, cudnn or cuda.
	// It may have extras, as in jax[cuda12], which each release then gets.
	Package string
	// Good and Bad are versions or series, such as 2.11. Bad is the captured version by default.
	// A Good above Bad looks for the fix, and so does FindFix.
	Good, Bad string
	FindFix   bool
	// Pre adds release candidates and nightlies.
	Pre bool
	// Versions holds the versions or the wheels' files to try, in place of the index's list.
	Versions []string
	// Images holds the references of container images, the oldest first, of which the last is taken to fail.
	Images []string
	// GoodEnv is an environment in which the code worked.
	GoodEnv *schemas.LastGood
	// Repo is the folder or the address of the package's git repository, in which the search goes on to the commit.
	Repo string
	// Jobs is how many trials may run at once. By default that is one, three on Slurm, and up to four short ones.
	Jobs int
	// Budget ends the search, with what is known by then. Zero is no limit.
	Budget time.Duration
	// Confirm is how often the boundary's two sides are run again. By default that is five times, and ten after any sign of chance.
	Confirm int
	// Replay applies to every trial. Its With holds other packages at other versions.
	Replay replay.Options
	// Planned is told what a search will take before it starts. It may be nil.
	Planned func(estimate string)
	// Started is told of each trial before it runs, with about how many are to come after it. It may be nil.
	Started func(name, version string, left int)
	// Finished is told of each trial as it ends. It may be nil.
	Finished func(schemas.Trial)

	// repository is Repo, opened.
	repository *repository
	// reader parses the releases' files. It is nil in a simulated world.
	reader *pyreader.Reader
}

// Run bisects. An error means that it could not go on, and is no finding about any release. The
// same call then resumes from the trials that had ended.
func Run(ctx context.Context, b *bundle.Bundle, options Options) (*schemas.Bisection, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	home, err := dirs.Home()
	if err != nil {
		return nil, err
	}
	runner, err := dispatch.New(b)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	with, err := runner.Pin(ctx, options.Replay.Spec().Environment.With, trial.Progress{Step: options.Replay.Progress})
	if err != nil {
		return nil, err
	}
	options.Replay.With = trial.Texts(with)
	if options.Replay.Trusted, err = runner.Trusts(options.Replay.Spec()); err != nil {
		return nil, err
	}
	if options.Repo != "" {
		repo, subfolder, err := runner.History(ctx, options.Repo, trial.Progress{Step: options.Replay.Progress})
		if err != nil {
			return nil, err
		}
		options.repository = &repository{Repo: repo, subfolder: subfolder}
	}
	options.reader = pyreader.New(b.Fingerprint.Python.Version)
	var record *lab.Record
	search := options.search(b.Digest)
	if digests, known := options.imageDigests(ctx, b); known {
		search.Installed = digests
		if record, err = lab.OpenRecord(filepath.Join(home, "bisections"), search); err != nil {
			return nil, err
		}
	}
	return run(ctx, &b.Inspection, options, runner, record)
}

// world is all that a bisection reaches beyond the bundle: the machine that runs its trials, and an index.
type world interface {
	trial.Runner
	Releases(ctx context.Context, name string) ([]pyindex.Release, error)
	Wheel(ctx context.Context, name string, release pyindex.Release) (fs.FS, error)
}

// run is Run in any world. The record may be nil.
func run(ctx context.Context, b *schemas.Inspection, options Options, w world, record *lab.Record) (*schemas.Bisection, error) {
	code, base := trial.CodeOf(b), options.spec()
	base.Controlled, base.Margin = true, 1
	machine, err := w.Machine(ctx, base)
	if err != nil {
		return nil, err
	}
	base.Environment.CUDA = cmp.Or(base.Environment.CUDA, usualCUDA(options, machine))
	room := machine.Room
	if options.Replay.Output != nil { // only the run that is waited for shows its output
		room = 1
	}
	trials := lab.New(judging(w, b, options), lab.Options{
		Jobs: options.Jobs, Room: room, Alone: code.Symptom.Compares(), Record: record,
		Progress: trial.Progress{Step: options.Replay.Progress, Output: options.Replay.Output},
	})
	inv := &investigation{code: code, options: options, base: base, catalog: newCatalog(w, code, options, machine)}
	inv.examiner = &examiner{
		lab: trials, listener: listener{options}, pythons: newInterpreters(w, machine, inv.catalog.python),
		confirmations: cmp.Or(options.Confirm, confirmationsFor(code)), streak: 1,
	}
	found, err := inv.run(ctx)
	trials.Close()
	if err != nil {
		record.Keep()
		return nil, err
	}
	if found.unfinished {
		record.Keep()
	} else {
		record.Finish()
	}
	result := wording{digest: b.Digest, code: code, options: options}.result(found)
	result.Functions = inv.changedFunctions(ctx, found.conclusion)
	return result, nil
}

// confirmationsFor is wary of a failure that the reporter's own check did not always see.
func confirmationsFor(code *trial.Code) int {
	if code.HasNote(schemas.NoteVaries) || code.Check != nil && code.Check.Verdict == schemas.Passed {
		return waryConfirmations
	}
	return usualConfirmations
}

// name returns Package without its extras.
func (o Options) name() string {
	if parsed, ok := pep508.Parse(o.Package); ok && parsed.Extras != nil && parsed.Specifier == "" {
		return parsed.Name
	}
	return o.Package
}

// spec returns what the flags ask of every trial.
func (o Options) spec() trial.Spec {
	spec := o.Replay.Spec()
	if o.name() != o.Package {
		spec.Environment.Extras = []string{o.Package}
	}
	return spec
}

func (o Options) bounded() bool { return o.Good != "" || o.Bad != "" || o.Versions != nil || o.FindFix }

func (o Options) validate() error {
	switch {
	case o.Replay.Here:
		return errors.New("bisect installs each release, so it cannot use an environment as it is")
	case o.Budget < 0:
		return errors.New("--budget cannot be negative")
	case pep508.Normalize(o.Package) == frameworks.Python && o.Replay.Python != "":
		return errors.New("--package python moves Python, and --python holds it; use one or the other")
	case cuda.IsLibrary(pep508.Normalize(o.Package)) && o.Replay.CUDA == trial.Host:
		return errors.New("--package moves that library, and --cuda host takes this machine's; use one or the other")
	case o.GoodEnv != nil && (o.bounded() || o.Package != ""):
		return errors.New("--good-env picks the package and its bounds itself; give it alone")
	}
	return cmp.Or(o.Replay.Spec().Validate(), o.validateImages())
}

// search names the bisection that these options ask for, so that it has a record of its own.
func (o Options) search(digest string) lab.Search {
	question := []any{o.Package, o.Good, o.Bad, o.FindFix, o.Pre, o.Versions, o.GoodEnv != nil}
	if o.GoodEnv != nil {
		question = append(question, o.GoodEnv.Packages)
	}
	if o.Images != nil {
		question = append(question, o.Images)
	}
	if o.repository != nil {
		question = append(question, o.repository.Address)
	}
	return lab.Search{Digest: digest, Base: o.spec(), Wheels: o.Versions, Question: question}
}
