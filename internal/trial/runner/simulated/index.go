package simulated

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/schemas"
)

// Releases lists a package's releases as an index does.
func (w *World) Releases(_ context.Context, name string) ([]pyindex.Release, error) {
	var files []pyindex.File
	for _, r := range w.packages[name] {
		if !r.untagged {
			files = append(files, r.file())
		}
	}
	return pyindex.Group(name, files), nil
}

// Wheel returns the source files that the world gives a release.
func (w *World) Wheel(_ context.Context, name string, listed pyindex.Release) (fs.FS, error) {
	r := w.find(name, listed.Version.String())
	if r.isSourceOnly() {
		return nil, pyindex.ErrNoWheel
	}
	return r.source, nil
}

func (r *release) isSourceOnly() bool { return r.wheel == "source" || r.wheel == "none" }

func (r *release) file() pyindex.File {
	stem := strings.ReplaceAll(r.name, "-", "_") + "-" + r.version
	file := pyindex.File{Filename: stem + "-py3-none-" + r.wheel + ".whl", Size: 1_000_000, Python: r.python, Yanked: r.yanked}
	if r.isSourceOnly() {
		file.Filename = stem + ".tar.gz"
	}
	if !r.uploaded.IsZero() {
		file.Uploaded = r.uploaded.Format(time.RFC3339)
	}
	return file
}

// installer is the builder.Installer of a world. It chooses as uv does.
type installer struct{ *World }

func (w installer) PythonFor(_ context.Context, request, captured string) (*pyenv.Interpreter, error) {
	if request == "" {
		request = captured
	}
	if !slices.Contains(w.pythons, pyenv.Minor(request)) {
		return nil, fmt.Errorf("%w: %s", pyenv.ErrNoPython, request)
	}
	return &pyenv.Interpreter{Version: pyenv.Minor(request) + ".0"}, nil
}

func (w installer) Install(_ context.Context, python *pyenv.Interpreter, pins pyenv.Pins, allowBuild bool) (*builder.Installation, error) {
	for name, pin := range pins {
		if r := w.find(name, pin.Version); r == nil || !w.installable(r, python.Version, allowBuild) {
			return nil, &pyenv.UnsolvableError{Reason: "a pinned release has no wheel"}
		}
	}
	files := fstest.MapFS{}
	for name, pin := range pins {
		maps.Copy(files, w.find(name, pin.Version).source)
	}
	return &builder.Installation{Python: python, Packages: pins, Files: files}, nil
}

func (w *World) installable(r *release, python string, allowBuild bool) bool {
	switch {
	case !pep440.Allows(r.python, python):
		return false
	case r.wheel == "none":
		return allowBuild
	}
	return r.wheel == "any" || r.wheel == "source" || pyindex.Group(r.name, []pyindex.File{r.file()})[0].RunsOn(w.platform.OS, w.platform.Arch)
}

func (w installer) Resolve(_ context.Context, python *pyenv.Interpreter, request pyenv.Request) (pyenv.Pins, error) {
	requirements, err := parseRequirements(request.Requirements, "")
	if err != nil {
		return nil, err
	}
	overrides, err := parseRequirements(request.Overrides, "")
	if err != nil {
		return nil, err
	}
	s := solver{world: w.World, python: python.Version, request: request, overrides: overrides, chosen: map[string]*release{}}
	if !s.solve(requirements) {
		unsolvable := &pyenv.UnsolvableError{Reason: "the requirements conflict"}
		s.request.AllowBuild = true
		s.solve(requirements)
		for _, name := range slices.Sorted(maps.Keys(s.chosen)) {
			if s.chosen[name].wheel == "none" {
				unsolvable.SourceOnly = name
			}
		}
		return nil, unsolvable
	}
	pins := pyenv.Pins{}
	for name, r := range s.chosen {
		pins[name] = pyenv.Pin{Version: r.version}
	}
	return pins, nil
}

// solver resolves by backtracking, which is quick enough for a few packages.
type solver struct {
	world     *World
	python    string
	request   pyenv.Request
	overrides []pep508.Requirement
	chosen    map[string]*release
}

func (s solver) solve(pending []pep508.Requirement) bool {
	if len(pending) == 0 {
		return true
	}
	wanted, rest := pending[0], pending[1:]
	if at := slices.IndexFunc(s.overrides, func(o pep508.Requirement) bool { return o.Name == wanted.Name }); at >= 0 {
		wanted = s.overrides[at]
	}
	if r := s.chosen[wanted.Name]; r != nil {
		return wanted.Allows(r.version) && s.solve(rest)
	}
	for _, r := range s.candidates(wanted) {
		s.chosen[r.name] = r
		more := rest
		if !s.request.NoDeps {
			more = slices.Concat(rest, r.requires)
		}
		if s.solve(more) {
			return true
		}
	}
	delete(s.chosen, wanted.Name)
	return false
}

// candidates returns the preferred release first, and then the newest, or the oldest if that is asked for.
func (s solver) candidates(wanted pep508.Requirement) []*release {
	var all []*release
	releases := slices.Clone(s.world.packages[wanted.Name])
	if !s.request.Lowest {
		slices.Reverse(releases)
	}
	for _, r := range releases {
		if !wanted.Allows(r.version) || !s.world.installable(r, s.python, s.request.AllowBuild) {
			continue
		}
		switch {
		case r.version == s.request.Preferred[r.name]:
			all = slices.Insert(all, 0, r)
		case strings.HasPrefix(wanted.Specifier, "==") || !r.yanked && !r.untagged && !strings.Contains(r.version, "rc"):
			all = append(all, r)
		}
	}
	return all
}

// FindBuild never finds a build.
func (w installer) FindBuild(context.Context, *pyenv.Interpreter, pyenv.Wanted) (pyenv.Found, error) {
	return pyenv.Found{}, nil
}

// FromCommit treats every repository as unreachable.
func (w installer) FromCommit(context.Context, *pyenv.Interpreter, schemas.Package) (pyenv.Pin, error) {
	return pyenv.Pin{}, pyenv.ErrCommitUnavailable
}
