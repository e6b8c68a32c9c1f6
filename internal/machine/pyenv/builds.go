package pyenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
)

// This file finds the builds that have a label, such as torch 2.7.1+cu128.

// ErrNoTorchIndex means that PyTorch's own index is unreachable, which is common on networks that allow only a mirror.
var ErrNoTorchIndex = hint.Add(errors.New("PyTorch's index cannot be reached"), "set REPROBOX_TORCH_INDEX to use a mirror of it")

const torchMirror = "REPROBOX_TORCH_INDEX"

// What is known of PyTorch's index.
const (
	unasked int32 = iota
	reached
	unreached
)

var torchFolder = regexp.MustCompile(`^(nightly/)?(cpu|xpu|cu\d+|rocm[\d.]*\d)$`)

// Wanted is a wheel to look for. Folder is where PyTorch's index would have it, or empty.
type Wanted struct {
	Name, Version, Folder string
	// Dependencies are packages that the wheel may require, and that are available only in the same Folder.
	Dependencies []string
}

// Found is a wheel that an index has. Its Version is empty if none does.
type Found struct {
	Pin
	// Links are the index pages of its Dependencies.
	Links []string
}

// FindBuild searches the user's indexes, and then PyTorch's. While they are unreachable it returns the
// last result, so that a cached environment can still be found.
func (m *Manager) FindBuild(ctx context.Context, python *Interpreter, wanted Wanted) (Found, error) {
	sources, err := m.Sources(ctx)
	if err != nil {
		return Found{}, err
	}
	memoKey := fmt.Sprintln("build", digestSources(sources), os.Getenv(torchMirror), python.Series(), wanted)
	found, err := m.searchIndexes(ctx, sources, python, wanted)
	if last := (Pin{}); err != nil && ctx.Err() == nil && m.loadMemo(memoKey, &last) {
		return Found{Pin: last}, nil
	}
	if found.URL != "" && !strings.Contains(found.URL, "?") { // a query may hold a token
		m.saveMemo(memoKey, found.Pin)
	}
	return found, err
}

func (m *Manager) searchIndexes(ctx context.Context, sources pyindex.Sources, python *Interpreter, wanted Wanted) (Found, error) {
	build := pyindex.Build{Name: wanted.Name, Version: wanted.Version, Python: Minor(python.Version), FreeThreaded: python.FreeThreaded, System: runtime.GOOS, Arch: runtime.GOARCH}
	address, err := sources.FindBuild(ctx, build)
	switch {
	case address != "":
		return Found{Pin: Pin{Version: build.Version, URL: address}}, nil
	case err != nil || !torchFolder.MatchString(wanted.Folder):
		return Found{}, err
	}
	if root := cmp.Or(os.Getenv(torchMirror), sources.TorchRoot()); root != "" {
		return findInFolder(ctx, sources, build, wanted.Dependencies, strings.TrimSuffix(root, "/")+"/"+wanted.Folder)
	}
	if m.torchIndex.Load() == unreached {
		return Found{}, ErrNoTorchIndex
	}
	found, err := findInFolder(ctx, sources, build, wanted.Dependencies, frameworks.TorchIndex+"/"+wanted.Folder)
	if err == nil {
		m.torchIndex.Store(reached)
	}
	// If the index was reachable earlier, return the error. Otherwise the rest of a search would switch to different builds.
	if err != nil && ctx.Err() == nil && m.torchIndex.Load() != reached {
		m.torchIndex.Store(unreached)
		return Found{}, ErrNoTorchIndex
	}
	return found, err
}

func findInFolder(ctx context.Context, sources pyindex.Sources, build pyindex.Build, dependencies []string, folder string) (Found, error) {
	sources.Indexes = slices.Concat([]string{folder}, sources.Indexes) // the user's own indexes supply the credentials
	address, err := sources.FindBuild(ctx, build)
	if err != nil {
		return Found{}, fmt.Errorf("looking for %s %s: %w", build.Name, build.Version, err)
	} else if address == "" {
		return Found{}, nil
	}
	found := Found{Pin: Pin{Version: build.Version, URL: address}}
	sources.Indexes, sources.FindLinks = []string{folder}, nil
	for _, name := range dependencies {
		if releases, _ := sources.Releases(ctx, name); releases != nil { // the resolver reports anything that is missing
			found.Links = append(found.Links, folder+"/"+name+"/")
		}
	}
	return found, nil
}
