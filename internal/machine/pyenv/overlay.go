package pyenv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// This file installs wheels on top of an image's packages. This runs none of the image's code, and uv never sees the image's files.

// ResolveOnTop is like Resolve, but also offers uv the image's own packages, which may not be on any index.
func (m *Manager) ResolveOnTop(ctx context.Context, python *Interpreter, own site.Graph, request Request) (Pins, error) {
	request, remove, err := OfferInstalled(request, own)
	if err != nil {
		return nil, err
	}
	defer remove()
	request.AllowBuild = false
	return m.Resolve(ctx, python, request)
}

// OfferInstalled adds a stub wheel for each installed package to a request, and returns a function that removes the stubs.
func OfferInstalled(request Request, own site.Graph) (_ Request, remove func(), err error) {
	folder, err := os.MkdirTemp("", "reprobox-offers-")
	if err != nil {
		return request, nil, err
	}
	for name, requirements := range own.Closure(slices.Collect(maps.Keys(own.Dists))...) {
		version := own.Dists[name].Version
		if !pep508.Pinnable(name, version) || strings.Contains(version, "-") {
			continue
		}
		// Drop requirements that are not met now, so that they do not change any package's version.
		var met []string
		for _, each := range requirements {
			if other := own.Dists[each.Name]; other != nil && pep508.Pinnable(each.Name, other.Version) && each.Valid() && each.Allows(other.Version) {
				met = append(met, each.Name+each.Specifier)
			}
		}
		if err := os.WriteFile(filepath.Join(folder, stubName(name, version)), stub(name, version, met...), 0o600); err != nil {
			return request, nil, errors.Join(err, os.RemoveAll(folder))
		}
	}
	request.Links = append(slices.Clone(request.Links), site.FileURL(folder).String())
	return request, func() { _ = os.RemoveAll(folder) }, nil
}

// Overlay is a cached copy of one of an image's package folders, with some packages replaced.
type Overlay struct {
	// Site is the copy. Programs is the folder with the scripts of the added packages.
	Site, Programs string
	release        func()
}

// Close lets the overlay be pruned.
func (o *Overlay) Close() { o.release() }

// Overlay installs pins into a copy of one of the image's folders, unless that copy is already cached.
func (i *Image) Overlay(ctx context.Context, python *Interpreter, folder string, pins Pins) (*Overlay, error) {
	m := i.manager
	sources, err := m.Sources(ctx)
	if err != nil {
		return nil, err
	}
	name, err := key(python, pins, digestSources(sources)+i.Digest+folder)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(m.cache, "envs", name)
	release, err := lockShared(ctx, dir)
	if err != nil {
		return nil, err
	}
	// The copy is at the same depth as in the image, so that no relative symlink can escape from it.
	overlay := &Overlay{Site: filepath.Join(dir, "root", folder), Programs: filepath.Join(dir, "bin"), release: release}
	err = m.fill(ctx, dir, func() (Pins, error) {
		wheels := filepath.Join(dir, "wheels")
		if err := m.installInto(ctx, python, wheels, pins); err != nil {
			return nil, err
		}
		m.Grew(2 * sizeOf(wheels))
		if err := errors.Join(os.MkdirAll(overlay.Site, 0o755), linkTree(i.OnDisk(folder), overlay.Site)); err != nil {
			return nil, err
		}
		if err := errors.Join(uninstall(overlay.Site, pins), movePrograms(filepath.Join(wheels, "bin"), overlay.Programs, python.Executable)); err != nil {
			return nil, err
		}
		return pins, errors.Join(linkTree(wheels, overlay.Site), os.RemoveAll(wheels))
	})
	if err != nil {
		release()
		return nil, err
	}
	return overlay, nil
}

func (m *Manager) installInto(ctx context.Context, python *Interpreter, folder string, pins Pins) error {
	unshare, err := lockShared(ctx, filepath.Join(m.cache, "uv"))
	if err != nil {
		return err
	}
	defer unshare()
	m.progress(fmt.Sprintf("installing %s on top of the image", english.Plural(len(pins), "package", "")))
	args := []string{"pip", "install", "--target", folder, "--no-deps", "--no-compile-bytecode", "--only-binary", ":all:", "--requirements", "-"}
	if err := m.installPins(ctx, pins, append(args, python.flags()...)); err != nil {
		return err
	}
	installed := site.Versions(site.Read([]string{folder}))
	for name, pin := range pins {
		if !(pep508.Requirement{Specifier: "==" + pin.Version}).Allows(installed[name]) || installed[name] == "" {
			return fmt.Errorf("uv installed %s %s, but %s was planned", name, installed[name], pin.Version)
		}
	}
	return nil
}

// linkTree hard-links every file of one folder into another. An existing file is replaced, never written to.
func linkTree(from, to string) error {
	if _, err := os.Stat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		source, copied := filepath.Join(from, name), filepath.Join(to, name)
		if info, err := os.Lstat(copied); err == nil && info.IsDir() && entry.IsDir() {
			return nil
		}
		if err := os.RemoveAll(copied); err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Mkdir(copied, 0o755)
		}
		if target, err := os.Readlink(source); err == nil {
			return os.Symlink(target, copied)
		}
		return os.Link(source, copied)
	})
}

// uninstall removes the packages that the pins replace from a folder. Their file lists are untrusted, so removal is confined to the folder.
func uninstall(folder string, pins Pins) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	dists := site.Read([]string{folder})
	for name := range pins {
		for _, each := range append(frameworks.Siblings(name), name) {
			if dist := dists[each]; dist != nil {
				removeFiles(root, dist)
			}
		}
	}
	return nil
}

func removeFiles(root *os.Root, dist *site.Dist) {
	for _, name := range dist.Paths() {
		_ = root.RemoveAll(name)
		// Python would import a folder that is left empty.
		for folder := path.Dir(name); filepath.IsLocal(folder) && folder != "."; folder = path.Dir(folder) {
			_ = root.RemoveAll(path.Join(folder, "__pycache__"))
			if root.Remove(folder) != nil {
				break
			}
		}
	}
}

// shebang matches both forms in which uv names a script's Python.
var shebang = regexp.MustCompile(`\A#!(/bin/sh\n'''exec' .*\n' '''|.*python.*)\n`)

// movePrograms moves the scripts that uv wrote for this machine's Python, and rewrites them to start the image's Python.
func movePrograms(from, to, python string) error {
	entries, _ := os.ReadDir(from)
	errs := []error{os.Mkdir(to, 0o755)}
	for _, entry := range entries {
		if script, err := os.ReadFile(filepath.Join(from, entry.Name())); err == nil {
			errs = append(errs, os.WriteFile(filepath.Join(to, entry.Name()), shebang.ReplaceAllLiteral(script, []byte("#!"+python+"\n")), 0o755))
		}
	}
	return errors.Join(append(errs, os.RemoveAll(from))...)
}
