// Package simulated is a runner for tests: a world of packages, Pythons and bugs that exists only in memory. It replaces the index, the
// installer and the Python process. Everything between them is real: the installation plan, its repairs, and the oracle.
//
// A world is a few lines of text. RELEASES is a package name, with an optional version specifier.
//
//	package NAME VERSION...   a package's releases, a month apart
//	RELEASES requires REQ...  what they declare; {v} stands for the release's own version
//	RELEASES needs REQ...     what they import without declaring it
//	RELEASES broken           they cannot be imported
//	RELEASES yanked
//	RELEASES python SPECIFIER the Pythons that they run on
//	RELEASES wheel TAG        their wheel's platform; or source, which builds in the sandbox; or none, which needs --allow-build
//	RELEASES dated DATE       the day of their upload, or never for an index that gives no dates
//	RELEASES cpu-only         they do not find the GPU
//	RELEASES built CUDA CUDNN they find the GPU only with NVIDIA wheels compatible with these versions, as TensorFlow does
//	RELEASES module NAME      the name that they are imported by
//	RELEASES has FILE LINE    a line of their source, which can be read and has no effect
//
//	repository NAME N         the package has N commits after each release; 1.4.post2 is the second after 1.4
//	RELEASES merges N         the N commits before it are a branch, which it merges
//	RELEASES aside            it is not an ancestor of later commits, as on a release branch
//	RELEASES says TEXT        the body of their commit's message
//	RELEASES no-tag           the repository has no tag for them
//
//	image NAME PIN...         a container image, and the packages or python in which it differs from the reporter's
//
//	imports PIN...            the reporter's packages that the code imports
//	loads PIN...              the packages that were only loaded
//	beside PIN...             the reporter's other packages; a dependency that is not named is at its newest
//	variable NAME=VALUE       a captured environment variable
//	diagnosis ID              capture's diagnosis of the failure
//	stand-in NAME             an input that the runs have synthetic data for
//	left-out FILE...          inputs that are missing from the bundle
//	check VERDICT             what the reporter's own replay gave
//	measure KIND              the bug is in a value, time or memory
//
//	pythons MINOR...          the machine's Pythons, the reporter's first (3.11)
//	machine OS ARCH           the machine's platform (linux amd64)
//	gpu [CARD]                the machine and the reporter have a GPU; a named card is NVIDIA's, with a driver and no CUDA
//	seconds N                 how long a run takes (2)
//	slow N                    the code starts with a cell that took the reporter so many seconds
//
//	bug CONDITION... [in PACKAGE] [raises TYPE: MESSAGE]
//	later CONDITION... [raises TYPE: MESSAGE]  a failure of the statement after the one that has the bugs
//	then CONDITION... [in PACKAGE] [raises TYPE: MESSAGE]  a bug in a further statement, which only a run of the whole code reaches
//	delay SECONDS CONDITION...                 a loop that runs for so long before any bug shows
//	hang CONDITION...                          the code blocks, after any delay and before any bug
//	skip CONDITION...                          the code skips the failing statement and exits successfully
//	times N CONDITION...                       the measurement is N times as large
//	endless                                    with no bug, the loop runs for ever
//
// A condition is a requirement; python, cuda or cudnn with a specifier; NAME=VALUE; image:NAME; gpu; slow or quick, for a run
// with or without the slow cell; or a pattern. runs:001 holds in every third run, seeds:001 with every third hash seed, and
// chance:0.3/DICE in 30% of runs, with DICE as the random seed. Of several bugs, the first that applies is raised. A bug `in
// cell` is raised directly by the code, and a bug `in __getattr__` by the line `raise AttributeError(gone[name])` in that
// function. The captured failure is the one that occurs with the reporter's packages.
package simulated

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// World is a trial.Runner, an index, and the bundle that was captured in it.
type World struct {
	// Bundle is the bundle that the reporter would have sent. A test may change it before the first run.
	Bundle schemas.Inspection
	// Repository is nil if the world has none.
	Repository *Repository

	images                    map[string][]pep508.Requirement
	factors                   []factor
	packages                  map[string][]*release
	bugs, later, hangs, skips []bug
	// then has a bug for each further statement. In a world made by failingWith, earlier has the bugs before the captured one.
	then, earlier []bug
	delays        []delay
	endless       bool
	pythons       []string
	platform      trial.Platform
	gpu           bool
	cards         []schemas.Device
	seconds, slow float64

	imports, loads, beside []pep508.Requirement

	runs *history
}

// history is shared between a world and the worlds derived from it.
type history struct {
	mutex sync.Mutex
	// counts has how often each environment has been run.
	counts map[string]int
	// views maps the failures of whole runs to their worlds.
	views sync.Map
}

type release struct {
	name, version, module string
	requires, needs       []pep508.Requirement
	python, wheel         string
	source                fstest.MapFS
	built                 cuda.Stack
	// uploaded is zero if the index gives no date.
	uploaded                time.Time
	broken, yanked, cpuOnly bool
	// These fields describe a commit. untagged means that it is not a release, and so is not on the index.
	untagged, noTag, aside bool
	merges                 int
	message                string
}

// Parse reads a world.
func Parse(text string) (*World, error) {
	w := &World{
		packages: map[string][]*release{}, pythons: []string{"3.11"}, platform: trial.Platform{OS: "linux", Arch: "amd64"},
		seconds: 2, images: map[string][]pep508.Requirement{}, runs: &history{counts: map[string]int{}},
	}
	w.Bundle.Environment = map[string]string{}
	for line := range strings.Lines(text) {
		statement, _, _ := strings.Cut(line, "#")
		if words := strings.Fields(statement); len(words) > 0 {
			if err := w.read(words[0], words[1:]); err != nil {
				return nil, fmt.Errorf("%q: %w", strings.TrimSpace(line), err)
			}
		}
	}
	return w, w.capture()
}

func (w *World) read(keyword string, args []string) (err error) {
	if keyword == "gpu" {
		w.gpu = true
		for _, name := range args {
			w.cards = append(w.cards, schemas.Device{Vendor: "nvidia", Name: name})
		}
		return nil
	}
	if keyword == "endless" {
		w.endless = true
		return nil
	}
	if len(args) == 0 {
		return fmt.Errorf("%s needs arguments", keyword)
	}
	switch keyword {
	case "package":
		w.addPackage(args[0], args[1:])
	case "imports":
		w.imports, err = parseRequirements(args, "")
	case "loads":
		w.loads, err = parseRequirements(args, "")
	case "beside":
		w.beside, err = parseRequirements(args, "")
	case "variable":
		name, value, _ := strings.Cut(args[0], "=")
		w.Bundle.Environment[name] = value
	case "diagnosis":
		w.Bundle.Diagnosis = append(w.Bundle.Diagnosis, schemas.Diagnosis{ID: args[0], Summary: "It was diagnosed."})
	case "stand-in":
		w.Bundle.StandIns = append(w.Bundle.StandIns, schemas.StandIn{Kind: schemas.FileStandIn, Name: args[0], Real: []string{"--include", args[0]}})
	case "check":
		w.Bundle.Check = &schemas.Check{Verdict: schemas.Verdict(args[0])}
	case "measure":
		w.Bundle.Symptom = &schemas.Symptom{Kind: args[0], Subject: "result"}
	case "times":
		err = w.addFactor(args)
	case "repository":
		err = w.addRepository(args[0], args[len(args)-1])
	case "image":
		w.images[args[0]], err = parseRequirements(args[1:], "")
	case "pythons":
		w.pythons = args
	case "machine":
		w.platform = trial.Platform{OS: args[0], Arch: args[len(args)-1]}
	case "seconds":
		w.seconds, err = strconv.ParseFloat(args[0], 64)
	case "slow":
		w.slow, err = strconv.ParseFloat(args[0], 64)
	case "left-out":
		w.Bundle.LeftOut = args
	case "bug":
		w.bugs, err = appendBug(w.bugs, args)
	case "later":
		w.later, err = appendBug(w.later, args)
	case "then":
		w.then, err = appendBug(w.then, args)
	case "skip":
		w.skips, err = appendBug(w.skips, args)
	case "hang":
		w.hangs, err = appendBug(w.hangs, args)
	case "delay":
		seconds, parseErr := strconv.ParseFloat(args[0], 64)
		b, bugErr := parseBug(args[1:])
		w.delays, err = append(w.delays, delay{b.conditions, seconds}), cmp.Or(parseErr, bugErr)
	default:
		err = w.describe(keyword, args[0], args[1:])
	}
	return err
}

func (w *World) addPackage(name string, versions []string) {
	for month, version := range versions {
		w.packages[name] = append(w.packages[name], &release{
			name: name, version: version, module: strings.ReplaceAll(name, "-", "_"), wheel: "any", source: fstest.MapFS{},
			uploaded: time.Date(2020, time.Month(1+month), 1, 12, 0, 0, 0, time.UTC),
		})
	}
}

// describe gives some releases a trait.
func (w *World) describe(which, trait string, args []string) error {
	wanted, ok := pep508.Parse(which)
	releases := slices.DeleteFunc(slices.Clone(w.packages[wanted.Name]), func(r *release) bool { return !wanted.Allows(r.version) })
	if !ok || len(releases) == 0 {
		return fmt.Errorf("there is no release %s", which)
	}
	for _, r := range releases {
		if err := r.set(trait, args); err != nil {
			return err
		}
	}
	return nil
}

func (r *release) set(trait string, args []string) (err error) {
	var more []pep508.Requirement
	switch value := strings.Join(args, ""); trait {
	case "requires":
		more, err = parseRequirements(args, r.version)
		r.requires = append(r.requires, more...)
	case "needs":
		more, err = parseRequirements(args, r.version)
		r.needs = append(r.needs, more...)
	case "broken":
		r.broken = true
	case "yanked":
		r.yanked = true
	case "aside":
		r.aside = true
	case "no-tag":
		r.noTag = true
	case "merges":
		r.merges, err = strconv.Atoi(value)
	case "says":
		r.message = strings.Join(args, " ")
	case "cpu-only":
		r.cpuOnly = true
	case "built":
		r.built = cuda.Stack{CUDA: args[0], CuDNN: args[len(args)-1]}
		info := fmt.Appendf(nil, "('cuda_version', '%s'), ('cudnn_version', '%d'), ('is_cuda_build', True)", r.built.CUDA, cuda.Major(r.built.CuDNN))
		r.source[frameworks.AcceleratedOf(r.name).BuildInfo] = &fstest.MapFile{Data: info}
	case "python":
		r.python = value
	case "wheel":
		r.wheel = value
	case "module":
		r.module = value
	case "has":
		file := cmp.Or(r.source[args[0]], &fstest.MapFile{})
		file.Data = fmt.Appendln(file.Data, strings.Join(args[1:], " "))
		r.source[args[0]] = file
	case "dated":
		r.uploaded = time.Time{}
		if value != "never" {
			r.uploaded, err = time.Parse(time.DateOnly, value)
		}
	default:
		err = fmt.Errorf("releases have no trait %q", trait)
	}
	return err
}

func parseRequirements(texts []string, version string) ([]pep508.Requirement, error) {
	var all []pep508.Requirement
	for _, text := range texts {
		requirement, ok := pep508.Parse(strings.ReplaceAll(text, "{v}", version))
		if !ok {
			return nil, fmt.Errorf("%q is not a requirement", text)
		}
		all = append(all, requirement)
	}
	return all, nil
}

// find returns a release, or nil.
func (w *World) find(name, version string) *release {
	for _, r := range w.packages[name] {
		if pep440.Same(r.version, version) {
			return r
		}
	}
	return nil
}
