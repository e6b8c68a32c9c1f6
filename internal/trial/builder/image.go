package builder

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/image"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Container is the image that an installation is in.
type Container struct {
	image.Image
	// View is the image with the installation's own packages.
	View *sandbox.Image
	// Programs is a folder on this machine with those packages' scripts, or empty.
	Programs string
}

// InImage builds environments in a container image. It works like Wheels, as if the reporter had had the image's packages.
type InImage struct {
	Wheels Wheels
	UV     UV
	// Ref is the image's reference. Anonymous pulls it without the user's credentials.
	Ref       string
	Anonymous bool
}

// Build pulls the image, and installs on top of it whatever else the spec or the code needs.
func (b InImage) Build(ctx context.Context, spec trial.Spec) (*Installation, error) {
	on, err := b.open(ctx, spec.Environment)
	if err != nil {
		return nil, classify(err, nil)
	}
	in, err := on.wheels(b.Wheels, spec.Environment).Build(ctx, spec)
	if err != nil {
		on.image.Close()
		return nil, err
	}
	in.releases = append(in.releases, on.image.Close)
	return in, nil
}

// Repair works like Wheels.Repair.
func (b InImage) Repair(ctx context.Context, in *Installation, run *schemas.Replay) (Repair, error) {
	on, err := b.open(ctx, in.Spec.Environment)
	if err != nil {
		return Repair{}, err
	}
	defer on.image.Close()
	return on.wheels(b.Wheels, in.Spec.Environment).Repair(ctx, in, run)
}

func (b InImage) open(ctx context.Context, env trial.Environment) (*onImage, error) {
	pulled, err := b.UV.Image(ctx, b.Ref, b.Anonymous)
	if err != nil {
		return nil, err
	}
	python, err := pulled.FindPython(ctx, env.Python, b.UV.Mechanism)
	if err != nil {
		pulled.Close()
		return nil, err
	}
	markers := pep508.EnvironmentOf(schemas.Python{Version: python.Version, Implementation: "cpython"}, "linux")
	return &onImage{UV: b.UV, image: pulled, python: python, own: site.Graph{Dists: pulled.Packages(python.Path), Environment: markers}}, nil
}

// onImage is the Installer that keeps an image's packages where it can, and puts wheels on top for the others.
type onImage struct {
	UV
	image  *pyenv.Image
	python *pyenv.Interpreter
	own    site.Graph
}

// wheels returns a builder that treats the image's packages, and any others that the code imports, as the
// reporter's. In the captured image, it keeps what the reporter had installed on top.
func (o *onImage) wheels(b Wheels, env trial.Environment) Wheels {
	code, packages := *b.Code, map[string]schemas.Package{}
	for name, dist := range o.own.Dists {
		packages[name] = schemas.Package{Name: name, Version: dist.Version, Modules: dist.Modules}
	}
	var used []string
	for _, p := range b.Code.Packages {
		names := frameworks.Released(p.Name)
		at := slices.IndexFunc(names, func(name string) bool { return o.own.Dists[name] != nil })
		switch isKept := env.Image == trial.Captured && p.Use != "" && !hasRelease(o.own, p.Name, p.Version); {
		case p.BundledIn != "" || isKept:
			packages[p.Name] = p
		case at >= 0 && p.Use != "":
			own := packages[names[at]]
			own.Use, own.Requires = p.Use, p.Requires
			packages[own.Name], used = own, append(used, own.Name)
		case at < 0 && p.Use == schemas.Imported:
			packages[p.Name], b.MissingDependencies = p, b.MissingDependencies || fromIndex(p)
		case at < 0: // Repair adds it if a run misses it
			p.Use = ""
			packages[p.Name] = p
		}
	}
	for name := range o.own.Closure(used...) {
		if p := packages[name]; p.Use == "" {
			p.Use = schemas.Dependency
			packages[name] = p
		}
	}
	code.Packages = slices.SortedFunc(maps.Values(packages), func(a, b schemas.Package) int { return strings.Compare(a.Name, b.Name) })
	if env.Image != trial.Captured {
		code.Conflicts = nil
	}
	code.Fingerprint.Python.Version, code.Fingerprint.OS.Family, code.Fingerprint.OS.Arch = o.python.Version, b.Platform.OS, b.Platform.Arch
	b.Code, b.Installer = &code, o
	return b
}

func (o *onImage) PythonFor(context.Context, string, string) (*pyenv.Interpreter, error) {
	return o.python, nil
}

func (o *onImage) Resolve(ctx context.Context, python *pyenv.Interpreter, request pyenv.Request) (pyenv.Pins, error) {
	return o.ResolveOnTop(ctx, python, o.own, withInstalled(request, o.own))
}

func (o *onImage) FromCommit(context.Context, *pyenv.Interpreter, schemas.Package) (pyenv.Pin, error) {
	return pyenv.Pin{}, &pyenv.UnsolvableError{Reason: "only wheels can be installed on top of an image"}
}

func (o *onImage) FindBuild(ctx context.Context, python *pyenv.Interpreter, wanted pyenv.Wanted) (pyenv.Found, error) {
	if hasRelease(o.own, wanted.Name, wanted.Version) {
		return pyenv.Found{Pin: pyenv.Pin{Version: wanted.Version}}, nil
	}
	return o.UV.FindBuild(ctx, python, wanted)
}

// siteFolder returns the Python's first package folder, so that a package installed there shadows the image's copy.
func (o *onImage) siteFolder() string {
	for _, folder := range o.python.Path {
		if strings.HasSuffix(folder, "-packages") {
			return o.image.Real(folder)
		}
	}
	return o.image.Real(o.python.Site)
}

func (o *onImage) Install(ctx context.Context, python *pyenv.Interpreter, pins pyenv.Pins, _ bool) (*Installation, error) {
	folder := o.siteFolder()
	in := &Installation{
		Python: python, Executable: python.Executable, Packages: maps.Clone(pins), Site: folder, Files: os.DirFS(o.image.OnDisk(folder)),
		Container: &Container{Image: o.image.Image, View: &sandbox.Image{Root: o.image.Root}},
	}
	for _, each := range python.Path {
		in.Path = append(in.Path, o.image.OnDisk(each))
	}
	onTop, at := pyenv.Pins{}, slices.Index(in.Path, o.image.OnDisk(folder))
	for name, pin := range pins {
		switch dist := o.own.Dists[name]; {
		case hasRelease(o.own, name, pin.Version) && pin.URL == "":
			in.Packages[name] = pyenv.Pin{Version: dist.Version}
		case dist != nil && slices.Index(in.Path, dist.Dir) < at:
			return nil, &pyenv.UnsolvableError{Reason: fmt.Sprintf("the image has %s on its PYTHONPATH, so another release cannot override it.", name)}
		default:
			onTop[name] = pin
		}
	}
	if len(onTop) == 0 {
		return in, nil
	}
	overlay, err := o.image.Overlay(ctx, python, folder, onTop)
	if err != nil {
		return nil, err
	}
	in.Path = slices.Insert(slices.DeleteFunc(in.Path, func(each string) bool { return each == o.image.OnDisk(folder) }), 0, overlay.Site)
	in.Files, in.Folders, in.releases = os.DirFS(overlay.Site), []string{overlay.Programs}, []func(){overlay.Close}
	in.Container.View.Over, in.Container.Programs = map[string]string{folder: overlay.Site}, overlay.Programs
	var added []string
	for _, name := range slices.Sorted(maps.Keys(onTop)) {
		added = append(added, name+" "+onTop[name].Version)
	}
	in.Notes = []string{"On top of the image's own packages: " + strings.Join(added, ", ") + "."}
	return in, nil
}
