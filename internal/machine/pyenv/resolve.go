package pyenv

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// Request is what to resolve.
type Request struct {
	Requirements []string
	// Tried are the packages whose release was chosen in order to try it.
	Tried []string
	// Preferred versions are kept unless a requirement excludes them.
	Preferred map[string]string
	// Overrides replace every other requirement on their packages.
	Overrides []string
	// Constraints limit the versions of packages without requiring them. Excluded packages are left out even if something requires them.
	Constraints, Excluded []string
	// Lowest chooses the oldest suitable release if the preferred one is not suitable.
	Lowest bool
	NoDeps bool
	// AllowBuild lets uv build source distributions, which runs their code outside the sandbox.
	AllowBuild bool
	// Used are the packages that the reporter's code needed. Reporters has their versions, if the Python is the reporter's too.
	Used      []string
	Reporters map[string]string
	// Links are the URLs of pages and folders with further wheels.
	Links []string
	// Before, unless it is zero, excludes files that were uploaded later or have no upload date.
	Before time.Time
}

// Resolve picks a version of every package that a request needs.
func (m *Manager) Resolve(ctx context.Context, python *Interpreter, request Request) (Pins, error) {
	dir, err := os.MkdirTemp("", "reprobox-resolve-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	unshare, err := lockShared(ctx, filepath.Join(m.cache, "uv"))
	if err != nil {
		return nil, err
	}
	defer unshare()
	preferred := Pins{}
	for name, version := range request.Preferred {
		preferred[name] = Pin{Version: version}
	}
	// uv takes the pins in an existing output file as preferences.
	output := filepath.Join(dir, "pins.txt")
	if err := os.WriteFile(output, []byte(strings.Join(preferred.lines(), "\n")), 0o600); err != nil {
		return nil, err
	}
	args := append([]string{"pip", "compile", "-", "--output-file", output, "--no-header", "--no-annotate"}, python.flags()...)
	overrides := slices.Clone(request.Overrides)
	for _, name := range request.Excluded {
		overrides = append(overrides, name+"; python_version < '0'")
	}
	for flag, lines := range map[string][]string{"overrides": overrides, "constraints": request.Constraints} {
		if len(lines) == 0 {
			continue
		}
		file := filepath.Join(dir, flag+".txt")
		if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
			return nil, err
		}
		args = append(args, "--"+flag, site.FileURL(file).String()) // uv splits a plain path at spaces
	}
	if request.Lowest {
		args = append(args, "--resolution", "lowest")
	}
	if !request.Before.IsZero() {
		args = append(args, "--exclude-newer", request.Before.Format(time.RFC3339))
	}
	if request.NoDeps {
		args = append(args, "--no-deps")
	}
	if !request.AllowBuild {
		args = append(args, "--only-binary", ":all:")
	}
	if request.Links != nil {
		for _, links := range slices.Concat(m.sources.FindLinks, request.Links) { // the flag replaces the user's variable
			args = append(args, "--find-links", links)
		}
	}
	pins, err := m.compile(ctx, request, args)
	// A new build may have other requirements. Offline, uv refuses the flag.
	if outdated := m.outdated(pins, false); len(outdated) > 0 && !m.settings.isOffline() {
		pins, err = m.compile(ctx, request, withEach(args, "--refresh-package", outdated))
	}
	if err != nil {
		return nil, err
	}
	return pins, checkResolved(pins, request)
}

func (m *Manager) compile(ctx context.Context, request Request, args []string) (Pins, error) {
	var lists map[string][]pyindex.Release
	var meanwhile sync.WaitGroup
	// Ignore the error: uv reports an unreachable index itself, and can authenticate to some indexes that reprobox cannot list.
	meanwhile.Go(func() { lists, _ = m.listTried(ctx, request.Tried) })
	out, err := m.uv(ctx, strings.Join(request.Requirements, "\n"), args...)
	meanwhile.Wait()
	if err != nil {
		return nil, withBuildAdvice(err)
	}
	pins := parsePins(out)
	pins.addFiles(lists)
	return pins, nil
}

var sourceOnly = regexp.MustCompile("Wheels are required for `([\\w.-]+)`")

// withBuildAdvice shortens uv's long error for a dependency that has no wheel.
func withBuildAdvice(err error) error {
	parts := sourceOnly.FindStringSubmatch(err.Error())
	if parts == nil || !Unsolvable(err) {
		return err
	}
	return hint.Add(&UnsolvableError{Reason: parts[1] + " has no compatible wheel", SourceOnly: parts[1]}, buildAdvice)
}
