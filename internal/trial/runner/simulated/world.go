// Package simulated is a runner for tests: a world of packages, Pythons and bugs that exists only
// in memory. It takes the place of the index, the installer and the Python process. All between
// them is the real thing: the plan, its repairs, and the oracle.
//
// A world is a few lines of text. RELEASES is a name, with a specifier if not all are meant.
//
//	package NAME VERSION...   a package's releases, a month apart
//	RELEASES requires REQ...  what they declare; {v} stands for the release's own version
//	RELEASES needs REQ...     what they import without declaring it
//	RELEASES broken           they cannot be imported
//	RELEASES yanked
//	RELEASES python SPECIFIER the Pythons that they run on
//	RELEASES wheel TAG        their wheel's platform; or source, which builds in the isolation; or none, which needs --allow-build
//	RELEASES dated DATE       the day of their upload, or never for an index that does not say
//	RELEASES cpu-only         they do not find the GPU
//	RELEASES built CUDA CUDNN they find the GPU only beside NVIDIA's wheels that serve these versions, as TensorFlow does
//	RELEASES module NAME      the name that they are imported by
//	RELEASES has FILE LINE    a line of their source, which can be read and has no effect
//
//	repository NAME N         the package has N commits after each release; 1.4.post2 is the second after 1.4
//	RELEASES merges N         the N commits before it are a branch, which it merges
//	RELEASES aside            the commits after it do not have it, as with a release's own branch
//	RELEASES says TEXT        the body of their commit's message
//	RELEASES no-tag           the repository has no tag for them
//
//	image NAME PIN...         a container image, and the packages in which it differs from the reporter's
//
//	imports PIN...            the reporter's packages that the code imports
//	loads PIN...              those that were merely loaded
//	beside PIN...             the other ones; a dependency that is not named is at its newest
//	variable NAME=VALUE       a captured environment variable
//	diagnosis ID              what capture made of the failure
//	stand-in NAME             an input that the runs have synthetic data for
//	left-out FILE...          inputs that the bundle lacks
//	check VERDICT             what the reporter's own replay gave
//	measure KIND              the bug is one of value, time or memory
//
//	pythons MINOR...          those on the machine, the reporter's first (3.11)
//	machine OS ARCH           the machine's platform (linux amd64)
//	gpu [CARD]                the machine and the reporter have one; a named one is NVIDIA's, with a driver and no CUDA
//	seconds N                 how long a run takes (2)
//	slow N                    the code starts with a cell that took the reporter so many seconds
//
//	bug CONDITION... [in PACKAGE] [raises TYPE: MESSAGE]
//	later CONDITION... [raises TYPE: MESSAGE]  a failure of the statement after the one that has the bugs
//	then CONDITION... [in PACKAGE] [raises TYPE: MESSAGE]  a bug in a further statement, which only a run of the whole code comes to
//	delay SECONDS CONDITION...                 a loop that runs for so long before any bug shows
//	hang CONDITION...                          the code blocks, after any delay and before any bug
//	skip CONDITION...                          the code ends well without that statement
//	times N CONDITION...                       the measure is N times as large
//	endless                                    with no bug, the loop goes on for ever
//
// A condition is a requirement, python, cuda or cudnn with a specifier, NAME=VALUE, image:NAME, gpu, slow or quick for a run with or without the slow cell, or a pattern such as
// runs:001 for a bug that shows in every third run. seeds:001 is one that shows with every third hash
// seed, and chance:0.3/DICE one that shows in 30% of runs, with draws that depend on DICE. Of several bugs, the first that applies is
// raised, and one that is `in cell` comes straight from the code. One `in __getattr__` comes from a line there,
// `raise AttributeError(gone[name])`. The captured failure is the one that the reporter's packages give.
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
	// Bundle is as the reporter would have sent it. A test may change it before the first run.
	Bundle schemas.Inspection
	// Repository is nil if the world has none.
	Repository *Repository

	images                    map[string][]pep508.Requirement
	factors                   []factor
	packages                  map[string][]*release
	bugs, later, hangs, skips []bug
	// then has a bug for each further statement. earlier are those before the captured one, in a world that is made for one of them.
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

// history is shared with the worlds that are made from one.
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
	// uploaded is zero if the index does not say.
	uploaded                time.Time
	broken, yanked, cpuOnly bool
	// These are for a commit. untagged means that it is no release, and so on no index.
	untagged, noTag, aside bool
	merges                 int
	says                   string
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
		return fmt.Errorf("%s says nothing by itself", keyword)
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
		r.says = strings.Join(args, " ")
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
			return nil, fmt.Errorf("%q is no requirement", text)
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
