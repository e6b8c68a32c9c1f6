package pyenv

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// This file resolves releases that have no wheel. uv must never run their code, so it sees a stub wheel in place
// of each. If uv picks a stub, that release is built in the sandbox, and uv resolves again with the real wheel.

// maxFailedBuilds is how many releases of one package are tried for one request.
const maxFailedBuilds = 2

// offers manages the folder of stub and built wheels that one resolution offers to uv in addition to the index.
type offers struct {
	WheelBuilder
	request Request
	folder  string
	// links are the request's own, without the folder.
	links []string
	// stubs maps names and versions to the releases that have a stub wheel, and built holds the real wheels.
	stubs map[[2]string]pyindex.Release
	built map[[2]string]Pin
	// seen has the packages that have been looked up, and failed the builds that did not work.
	seen   map[string]bool
	failed map[string][]error
	// read has the names and versions whose metadata has been looked at.
	read map[[2]string]bool
}

// Resolve is Manager.Resolve, and builds the packages that have no wheel.
func (w WheelBuilder) Resolve(ctx context.Context, request Request) (Pins, error) {
	if request.AllowBuild {
		return w.Manager.Resolve(ctx, w.Python, request)
	}
	o := &offers{
		WheelBuilder: w, request: request, links: request.Links, stubs: map[[2]string]pyindex.Release{}, built: map[[2]string]Pin{},
		seen: map[string]bool{}, failed: map[string][]error{}, read: map[[2]string]bool{},
	}
	defer func() { _ = os.RemoveAll(o.folder) }()
	for {
		pins, resolveErr := w.Manager.Resolve(ctx, w.Python, o.request)
		unsolvable, isUnsolvable := errors.AsType[*UnsolvableError](resolveErr)
		if resolveErr != nil && !isUnsolvable {
			return nil, resolveErr
		}
		changed, err := o.buildPicked(ctx, pins)
		if err == nil && !changed {
			changed, err = o.offer(ctx, o.avoided(pins, unsolvable))
		}
		if err == nil && !changed {
			changed, err = o.offerRepaired(ctx, o.refused(pins, unsolvable))
		}
		switch {
		case err != nil:
			return nil, err
		case changed:
		case isUnsolvable && o.failed[unsolvable.SourceOnly] != nil:
			return nil, o.failed[unsolvable.SourceOnly][0]
		default:
			return o.withBuilt(pins), resolveErr
		}
	}
}

// avoided lists the packages that uv may have avoided because they have no wheel. In that case uv
// silently falls back to older releases of other packages.
func (o *offers) avoided(pins Pins, unsolvable *UnsolvableError) []string {
	names := slices.Clone(o.request.Used)
	if unsolvable != nil && unsolvable.SourceOnly != "" {
		names = append(names, unsolvable.SourceOnly)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return o.seen[name] || pins[name].Version != "" && pep440.Same(pep440.Public(pins[name].Version), o.request.Preferred[name])
	})
}

// offer adds stub wheels for the buildable releases of some packages, and reports whether it added any.
func (o *offers) offer(ctx context.Context, names []string) (bool, error) {
	sources, err := o.Sources(ctx)
	if err != nil {
		return false, err
	}
	sources.FindLinks = slices.Concat(sources.FindLinks, o.links)
	lists, err := pyindex.ListAll(ctx, names, sources.Releases)
	if err != nil {
		return false, err
	}
	before := len(o.stubs)
	for name, releases := range lists {
		o.seen[name] = true
		for _, release := range releases {
			if !o.mayBuild(name, release) {
				continue
			}
			o.stubs[[2]string{name, release.Version.String()}] = release
			if err := o.add(stubName(name, release.Version.String()), stub(name, release.Version.String())); err != nil {
				return false, err
			}
		}
	}
	return len(o.stubs) > before, nil
}

// mayBuild excludes releases with compiled code unless the reporter had them, because such builds are slow and seldom succeed.
func (o *offers) mayBuild(name string, release pyindex.Release) bool {
	version, python := release.Version.String(), Minor(o.Python.Version)
	if release.Source() == nil || !pep440.Allows(release.Source().Python, o.Python.Version) {
		return false
	}
	if release.Buildable {
		return !release.Yanked || pep440.Same(version, o.request.Preferred[name])
	}
	return pep440.Same(version, o.request.Reporters[name]) && !release.On(runtime.GOOS, runtime.GOARCH).Supports(python)
}

func stubStem(name, version string) string { return strings.ReplaceAll(name, "-", "_") + "-" + version }

func stubName(name, version string) string { return stubStem(name, version) + "-py3-none-any.whl" }

func stub(name, version string, requires ...string) []byte {
	metadata := fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version)
	for _, requirement := range requires {
		metadata = fmt.Appendf(metadata, "Requires-Dist: %s\n", requirement)
	}
	return stubWith(name, version, metadata)
}

func stubWith(name, version string, metadata []byte) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	// Writing to memory does not fail.
	file, _ := archive.Create(stubStem(name, version) + ".dist-info/METADATA")
	_, _ = file.Write(metadata)
	_ = archive.Close()
	return data.Bytes()
}

func (o *offers) add(file string, data []byte) (err error) {
	if o.folder == "" {
		if o.folder, err = os.MkdirTemp("", "reprobox-offers-"); err != nil {
			return err
		}
		o.request.Links = append(slices.Clone(o.request.Links), site.FileURL(o.folder).String())
	}
	return os.WriteFile(filepath.Join(o.folder, file), data, 0o600)
}

// buildPicked builds the real wheels for the stubs that uv has picked, and reports whether there were any.
func (o *offers) buildPicked(ctx context.Context, pins Pins) (picked bool, err error) {
	for key, release := range o.stubs {
		name := key[0]
		if pins[name].URL != "" || !pep440.Same(pins[name].Version, key[1]) {
			continue
		}
		picked = true
		o.withdraw(key)
		pin, err := o.wheel(ctx, o.projectOf(name, release))
		switch {
		case Unsolvable(err):
			o.fail(name, err)
		case err != nil:
			return false, err
		default:
			if err := o.offerBuilt(name, pin); err != nil {
				return false, err
			}
		}
	}
	return picked, nil
}

func (o *offers) withdraw(key [2]string) {
	_ = os.Remove(filepath.Join(o.folder, stubName(key[0], key[1])))
	delete(o.stubs, key)
}

func (o *offers) fail(name string, err error) {
	o.failed[name] = append(o.failed[name], err)
	for key := range o.stubs {
		if key[0] == name && len(o.failed[name]) >= maxFailedBuilds {
			o.withdraw(key)
		}
	}
}

func (o *offers) offerBuilt(name string, pin Pin) error {
	data, err := os.ReadFile(pin.Path())
	if err != nil {
		return err
	}
	o.built[[2]string{name, pin.Version}] = pin
	return o.add(filepath.Base(pin.Path()), data)
}

func (o *offers) projectOf(name string, release pyindex.Release) project {
	file := release.Source()
	sources, _ := o.Sources(context.Background()) // this has already succeeded, to list the release
	return project{
		name: name, version: release.Version.String(), identity: fmt.Sprint(digestSources(sources), file.Filename, file.Hashes),
		fetch: func(ctx context.Context, folder string) (string, error) {
			data, err := sources.Download(ctx, file)
			if err != nil {
				return "", err
			}
			archive := filepath.Join(folder, filepath.Base(file.Filename))
			return archive, os.WriteFile(archive, data, 0o600)
		},
	}
}

// withBuilt points the pins that are built at their wheels.
func (o *offers) withBuilt(pins Pins) Pins {
	for key, built := range o.built {
		if pin := pins[key[0]]; pin.URL == "" && pep440.Same(pin.Version, key[1]) {
			pins[key[0]] = built
		}
	}
	return pins
}
