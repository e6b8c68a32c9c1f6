package builder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
)

// OwnEnvironment is the user's environment, as installed. It is safe for concurrent use.
type OwnEnvironment struct {
	Python *pyenv.Interpreter
	site.Graph
	// Folder holds the environments that are derived from it. For Relocate, see pyenv.Layers.
	Folder   string
	Relocate func(text string) string

	mutex sync.Mutex
	// made maps the folder of each cached environment to the layered environment that has it as its top layer.
	made map[string]pyenv.Layered
}

// OnTop is the Installer that mimics installing into the user's environment. It downloads only the packages that change, and keeps
// all others, even those that are on no index. A different Python starts with no packages.
type OnTop struct {
	UV
	Own *OwnEnvironment
}

func (o OnTop) isOwn(python *pyenv.Interpreter) bool { return python.Series() == o.Own.Python.Series() }

// PythonFor returns the user's own Python if its minor version is requested.
func (o OnTop) PythonFor(ctx context.Context, request, captured string) (*pyenv.Interpreter, error) {
	if pyenv.Minor(cmp.Or(request, captured)) == pyenv.Minor(o.Own.Python.Version) {
		return o.Own.Python, nil
	}
	return o.UV.PythonFor(ctx, request, captured)
}

// Resolve keeps every package that the code uses, as an installer does.
func (o OnTop) Resolve(ctx context.Context, python *pyenv.Interpreter, request pyenv.Request) (pyenv.Pins, error) {
	if !o.isOwn(python) {
		return o.UV.Resolve(ctx, python, request)
	}
	if !request.NoDeps {
		request = withInstalled(request, o.Own.Graph)
	}
	request, remove, err := pyenv.OfferInstalled(request, o.Own.Graph)
	if err != nil {
		return nil, err
	}
	defer remove()
	request.Reporters = nil // those are installed, and need no build
	return o.UV.Resolve(ctx, python, request)
}

// FindBuild prefers the build that the user has installed.
func (o OnTop) FindBuild(ctx context.Context, python *pyenv.Interpreter, wanted pyenv.Wanted) (pyenv.Found, error) {
	if o.isOwn(python) && hasRelease(o.Own.Graph, wanted.Name, wanted.Version) {
		return pyenv.Found{Pin: pyenv.Pin{Version: wanted.Version}}, nil
	}
	return o.UV.FindBuild(ctx, python, wanted)
}

// Install takes from the cache only the packages that the user does not have.
func (o OnTop) Install(ctx context.Context, python *pyenv.Interpreter, pins pyenv.Pins, allowBuild bool) (*Installation, error) {
	changed, err := o.changed(python, pins)
	if err != nil {
		return nil, err
	}
	top, err := o.Build(ctx, python, changed, allowBuild)
	if err != nil {
		return nil, err
	}
	layered, err := o.Own.below(top)
	if err != nil {
		top.Close()
		return nil, err
	}
	return &Installation{
		Python: python, Executable: layered.Python, Packages: pins, Cached: top,
		Path: []string{layered.Site}, Site: layered.Site, Files: os.DirFS(layered.Site),
	}, nil
}

func (o OnTop) changed(python *pyenv.Interpreter, pins pyenv.Pins) (pyenv.Pins, error) {
	if !o.isOwn(python) {
		return pins, nil
	}
	changed := pyenv.Pins{}
	for name, pin := range pins {
		if hasRelease(o.Own.Graph, name, pin.Version) {
			continue
		}
		if dist := o.Own.Dists[name]; dist != nil {
			if _, isInSite := site.Relative(dist.Dir); !isInSite {
				return nil, &pyenv.UnsolvableError{Reason: fmt.Sprintf("%s is in %s, on your PYTHONPATH, so another release cannot override it.", name, dist.Dir)}
			}
		}
		changed[name] = pin
	}
	// A framework finds NVIDIA's libraries by their path from its own folder, so they must all be in one layer.
	usesCUDA := func(name string) bool { return cuda.IsPart(name) || frameworks.Of(name).ListsDevices }
	if slices.ContainsFunc(slices.Collect(maps.Keys(pins)), cuda.IsPart) && slices.ContainsFunc(slices.Collect(maps.Keys(changed)), usesCUDA) {
		for name, pin := range pins {
			if usesCUDA(name) && (cuda.IsPart(name) || pep440.Label(pin.Version) == "") {
				changed[name] = pin
			}
		}
	}
	return changed, nil
}

// below returns a layered environment, with a cached environment on top of the user's.
func (own *OwnEnvironment) below(top *pyenv.Env) (pyenv.Layered, error) {
	own.mutex.Lock()
	defer own.mutex.Unlock()
	if layered, known := own.made[top.Dir]; known {
		return layered, nil
	}
	dir := filepath.Join(own.Folder, filepath.Base(top.Dir))
	layered, err := pyenv.Layers{Top: top, Own: own.Python, Dists: own.Dists, Relocate: own.Relocate}.Make(dir)
	if err != nil {
		return layered, errors.Join(err, os.RemoveAll(dir))
	}
	if own.made == nil {
		own.made = map[string]pyenv.Layered{}
	}
	own.made[top.Dir] = layered
	return layered, nil
}

// hasRelease reports whether exactly this build of a release is installed.
func hasRelease(installed site.Graph, name, version string) bool {
	dist := installed.Dists[name]
	return dist != nil && pep440.Same(dist.Version, version)
}

// withInstalled requires every installed package that the code uses, so that a pin or a date applies to those too.
func withInstalled(request pyenv.Request, installed site.Graph) pyenv.Request {
	var named []string
	for _, text := range request.Requirements {
		parsed, _ := pep508.Read(text)
		named = append(named, frameworks.Released(parsed.Name)...)
	}
	for _, name := range request.Used {
		if installed.Dists[name] != nil && !slices.Contains(named, name) {
			request.Requirements = append(slices.Clone(request.Requirements), name)
		}
	}
	return request
}
