package pyenv

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
)

// A private index or a folder of wheels may get a new build under an old version number. So a release under
// test is identified by its files, and uv is told to refresh it if uv's cache may hold different ones.

// listTried returns the releases of the packages under test.
func (m *Manager) listTried(ctx context.Context, names []string) (map[string][]pyindex.Release, error) {
	if len(names) == 0 {
		return nil, nil
	}
	sources, err := m.Sources(ctx)
	if err != nil {
		return nil, err
	}
	if m.settings.isOffline() {
		isRemote := func(source string) bool {
			return strings.Contains(source, "://") && !strings.HasPrefix(source, "file:")
		}
		sources.Indexes = slices.DeleteFunc(slices.Clone(sources.Indexes), isRemote)
		sources.FindLinks = slices.DeleteFunc(slices.Clone(sources.FindLinks), isRemote)
	}
	return pyindex.ListAll(ctx, names, sources.Releases)
}

// addFiles gives the listed pins their Files.
func (p Pins) addFiles(lists map[string][]pyindex.Release) {
	for name, releases := range lists {
		pin := p[name]
		at := slices.IndexFunc(releases, func(r pyindex.Release) bool { return pep440.Same(r.Version.String(), pep440.Public(pin.Version)) })
		if at >= 0 && pin.URL == "" {
			pin.Files = releases[at].On(runtime.GOOS, runtime.GOARCH).Digest()
			p[name] = pin
		}
	}
}

func (m *Manager) filesKey(name string, pin Pin) string {
	return fmt.Sprintln("files", digestSources(m.sources), name, pin.Version)
}

// outdated lists the packages whose release was last installed from different files. If unknown is set, it also lists those with no record.
func (m *Manager) outdated(pins Pins, unknown bool) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		var last string
		if pin := pins[name]; pin.Files != "" && (m.loadMemo(m.filesKey(name, pin), &last) || unknown) && last != pin.Files {
			names = append(names, name)
		}
	}
	return names
}

func withEach(args []string, flag string, values []string) []string {
	args = slices.Clone(args)
	for _, value := range values {
		args = append(args, flag, value)
	}
	return args
}

// installPins runs a uv command that installs the requirements on its input.
func (m *Manager) installPins(ctx context.Context, pins Pins, args []string) error {
	// This implies --refresh-package, and unlike that works offline.
	args = withEach(args, "--reinstall-package", m.outdated(pins, true))
	if _, err := m.uv(ctx, strings.Join(pins.lines(), "\n")+"\n", args...); err != nil {
		return err
	}
	for name, pin := range pins {
		if pin.Files != "" {
			m.saveMemo(m.filesKey(name, pin), pin.Files)
		}
	}
	return nil
}
