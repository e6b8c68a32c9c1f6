package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/broker"
	"github.com/reprobox/reprobox/internal/machine/invocation"
	"github.com/reprobox/reprobox/internal/machine/janitor"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/machine/workcopy"
	"github.com/reprobox/reprobox/internal/privacy/relocate"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/schemas"
)

// This file runs the user's own code on their real files and packages, none of which a run can change.

// ErrNoSandbox means that the user's project was not run, because nothing on this machine could protect their files from the runs.
var ErrNoSandbox = errors.New("this machine has no sandbox")

// ProjectOptions say what to run.
type ProjectOptions struct {
	*invocation.Invocation
	// Root is the project's folder, which holds the invocation's. Both are real, absolute paths.
	Root   string
	Limits trial.Limits
	// Describe is capture.Describe.
	Describe func(context.Context, *launch.Result, schemas.Program) []*schemas.Inspection
}

// Project is the user's code, files and environment.
type Project struct {
	ProjectOptions
	manager   *pyenv.Manager
	broker    *broker.Broker
	hardware  func() schemas.Fingerprint
	mechanism sandbox.Mechanism
	own       *builder.OwnEnvironment
	// scratch holds everything that is created for the runs.
	scratch string
	guard   *janitor.Janitor
	// overlays cover the folders that runs may write to. If the project's folder has no overlay, runs use a copy, one at a time.
	overlays    []sandbox.Overlay
	copy        *workcopy.Copy
	turn        sync.Mutex
	resolutions sync.Map

	// known has the user's packages, how the code has been seen to use each, and its last failure.
	known *trial.Code
}

// OpenProject returns a Project, which must be closed.
func OpenProject(options ProjectOptions) (*Project, error) {
	p := &Project{ProjectOptions: options, mechanism: sandbox.Mechanism{Name: sandbox.None}}
	var err error
	if !p.Limits.NoSandbox {
		if p.mechanism, err = sandbox.Best(); err != nil {
			return nil, err
		} else if p.mechanism.Name == sandbox.None {
			return nil, hint.Add(fmt.Errorf("%w (%s), so nothing was run", ErrNoSandbox, p.mechanism.FallbackReason),
				"pass --no-sandbox to run in a copy of %s, which leaves your environment unchanged; but anything that your code does "+
					"outside that folder, such as writing a file or calling a service, then really happens, many times", p.Root)
		}
	}
	if p.manager, err = pyenv.New(func(string) {}); err != nil {
		return nil, err
	}
	if p.scratch, err = realTempDir("reprobox-pin-"); err != nil {
		return nil, err
	}
	p.guard, p.broker, p.hardware = janitor.Start(p.scratch), broker.New(p.manager), probeOnce()
	if err := p.protectFiles(); err != nil {
		p.Close()
		return nil, err
	}
	p.own = &builder.OwnEnvironment{
		Python: p.Python, Graph: site.Graph{Dists: site.Read(p.Python.Path), Environment: markersOf(p.Python)},
		Folder: filepath.Join(p.scratch, "envs"), Relocate: func(text string) string { return p.relocate(text, p.Root) },
	}
	p.known = p.installed()
	return p, nil
}

func markersOf(python *pyenv.Interpreter) pep508.Environment {
	return pep508.EnvironmentOf(schemas.Python{Version: python.Version, Implementation: "cpython"}, runtime.GOOS)
}

// Close removes everything that was created for the runs, and prunes the cache.
func (p *Project) Close() {
	_ = dirs.RemoveAll(p.scratch)
	p.guard.Close()
	p.manager.Trim(context.Background())
}

// protectFiles chooses between overlays and a copy.
func (p *Project) protectFiles() (err error) {
	home, _ := os.UserHomeDir()
	home, _ = filepath.EvalSymlinks(home)
	covered := func(folder string) bool {
		return slices.ContainsFunc(p.overlays, func(o sandbox.Overlay) bool {
			_, inside := dirs.Within(o.Folder, folder)
			return inside && o.Changes != ""
		})
	}
	// The changes to /tmp stay in memory, since the scratch folder is in there.
	probe := filepath.Join(p.scratch, "probe")
	for _, overlay := range []sandbox.Overlay{{Folder: "/tmp"}, {Folder: home, Changes: probe}, {Folder: p.Root, Changes: probe}} {
		if filepath.Dir(overlay.Folder) != overlay.Folder && !covered(overlay.Folder) && p.mechanism.CanMount(overlay) {
			p.overlays = append(p.overlays, overlay)
		}
		_ = dirs.RemoveAll(probe)
	}
	if covered(p.Root) {
		return nil
	}
	root := filepath.Join(p.scratch, "box", "root")
	if err := os.MkdirAll(root, 0o700); err != nil {
		return err
	}
	p.copy, err = workcopy.New(workcopy.Options{Project: p.Root, Root: root, Sandboxed: p.mechanism.Name != sandbox.None, Edit: func(name string, text []byte) []byte {
		if !relocate.MayNamePaths(schemas.File{Path: name, Kind: schemas.DataFile, Size: int64(len(text))}) {
			return text
		}
		return []byte(p.relocateCode(string(text)))
	}})
	return err
}

// relocate moves the paths in some folders into the copy, if there is one.
func (p *Project) relocate(text string, folders ...string) string {
	switch {
	case p.copy == nil:
		return text
	case runtime.GOOS == "windows":
		for _, format := range []func(string) string{filepath.ToSlash, filepath.Clean, func(path string) string { return strings.ReplaceAll(path, `\`, `\\`) }} {
			text = strings.ReplaceAll(text, format(p.Root), format(p.copy.Path(p.Root)))
		}
		return text
	}
	return relocate.Of(folders...).Move(text, p.copy.Root)
}

func (p *Project) relocateCode(text string) string {
	if p.mechanism.Name == sandbox.None || slices.Contains(p.overlays, sandbox.Overlay{Folder: "/tmp"}) {
		return p.relocate(text, p.Root)
	}
	return p.relocate(text, p.Root, "/tmp")
}

// place returns where a run finds one of the project's paths.
func (p *Project) place(name string) string {
	if p.copy == nil {
		return name
	}
	return p.copy.Path(name)
}

// Restore replaces the paths of the copy and of the runs' environments in a text with the user's own paths.
func (p *Project) Restore(text string) string {
	environments := regexp.MustCompile(regexp.QuoteMeta(p.own.Folder+string(filepath.Separator)) + `\w+`)
	text = environments.ReplaceAllLiteralString(text, p.Python.Prefixes[0])
	if p.copy == nil {
		return text
	}
	return strings.ReplaceAll(text, p.copy.Path(p.Root), p.Root)
}
