package pyenv

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
)

// Sources returns the package indexes and find-links from the user's uv settings, or from pip's settings where uv has none.
func (m *Manager) Sources(ctx context.Context) (pyindex.Sources, error) {
	m.choosing.Lock()
	defer m.choosing.Unlock()
	if m.uvPath != "" {
		return m.sources, nil
	}
	path, err := m.findUV(ctx)
	if err == nil {
		err = checkUV(ctx, path)
	}
	if err != nil {
		return m.sources, err
	}
	m.uvPath = path
	if err := m.chooseSources(ctx); err != nil {
		m.uvPath = ""
		return m.sources, err
	}
	return m.sources, nil
}

// Skipped returns a note for each of pip's sources that was skipped because it is unreachable.
func (m *Manager) Skipped() []string {
	m.choosing.Lock()
	defer m.choosing.Unlock()
	return m.skipped
}

// Fallback holds another machine's package sources, which are used if this machine's settings name no index.
type Fallback struct{ Indexes, TrustedHosts []string }

// pip returns pip's settings with the Fallback applied, and whether pip merges the releases of several indexes.
func (m *Manager) pip() (settings map[string]string, merges bool) {
	pip := pipSettings()
	merges = pip["extra-index-url"] != ""
	if last := len(m.Fallback.Indexes) - 1; last >= 0 && pip["index-url"] == "" && !merges {
		pip["index-url"], pip["extra-index-url"] = m.Fallback.Indexes[last], strings.Join(m.Fallback.Indexes[:last], " ")
		pip["trusted-host"] += " " + strings.Join(m.Fallback.TrustedHosts, " ")
	}
	return pip, merges
}

func (m *Manager) chooseSources(ctx context.Context) error {
	settings, err := readUVSettings()
	if err != nil {
		return err
	}
	pip, pipMerges := m.pip()
	own, err := m.querySources(ctx, settings)
	if err != nil {
		return err
	}
	// optional are the sources that pip would skip if they were unreachable.
	var optional pyindex.Sources
	if len(own.FindLinks) == 0 {
		optional.FindLinks = slices.DeleteFunc(strings.Fields(pip["find-links"]), isMissingFolder)
	}
	if pip["index-url"] != "" || pip["extra-index-url"] != "" || isOn(pip["no-index"]) || pip["proxy"] != "" {
		// uv's built-in index is whatever it names when it has no settings.
		builtIn, err := m.querySources(ctx, uvSettings{})
		switch {
		case err != nil:
			return err
		case !slices.Equal(own.Indexes, builtIn.Indexes):
			delete(pip, "proxy") // pip's proxy may not reach the indexes in uv's settings
		case isOn(pip["no-index"]):
			own.Indexes, settings.file["no-index"] = nil, true
		default:
			own.Indexes, optional.Indexes = []string{cmp.Or(pip["index-url"], cmp.Or(builtIn.Indexes...))}, strings.Fields(pip["extra-index-url"])
			settings.set("UV_DEFAULT_INDEX", pip["index-url"])
			if pipMerges {
				settings.set("UV_INDEX_STRATEGY", bestMatch)
			}
		}
	}
	own.Connection = connect(&settings, pip)
	own.Credentials = settings.credentials(own.Indexes)
	if !settings.isOffline() {
		if optional, err = m.dropUnreachable(ctx, own, optional); err != nil {
			return err
		}
	}
	settings.set("UV_INDEX", strings.Join(optional.Indexes, " "))
	settings.set("UV_FIND_LINKS", strings.Join(optional.FindLinks, ","))
	own.Indexes, own.FindLinks = slices.Concat(optional.Indexes, own.Indexes), slices.Concat(own.FindLinks, optional.FindLinks)
	own.Merged = settings.strategy() == firstMatch || settings.strategy() == bestMatch
	m.settings, m.sources = settings, own
	return ctx.Err()
}

// dropUnreachable drops the optional sources that are down, as pip does. A source that rejects its credentials is kept, and
// causes an error later. All are kept if the main indexes are down too, since the network is then at fault. A source
// that was reachable in the last 24 hours causes an error at once, because dropping it would make results inconsistent.
func (m *Manager) dropUnreachable(ctx context.Context, main, optional pyindex.Sources) (pyindex.Sources, error) {
	ask := func(indexes, links []string) error {
		limited, cancel := context.WithTimeout(ctx, 15*time.Second)
		defer cancel()
		sources := main
		sources.Indexes, sources.FindLinks = indexes, links
		_, err := sources.Releases(limited, SmallPackage)
		return err
	}
	var down sync.Map
	var asking sync.WaitGroup
	for _, source := range slices.Concat(optional.Indexes, optional.FindLinks) {
		indexes, links := []string{source}, []string(nil)
		if !slices.Contains(optional.Indexes, source) {
			indexes, links = links, indexes
		}
		if strings.HasPrefix(source, "http") {
			asking.Go(func() {
				if err := ask(indexes, links); err == nil {
					m.saveMemo(lastReachedKey+source, time.Now())
				} else if !pyindex.IsRefusal(err) && ask(main.Indexes, nil) == nil {
					down.Store(source, true)
				}
			})
		}
	}
	asking.Wait()
	isDown := func(source string) bool { _, found := down.Load(source); return found }
	m.skipped = nil
	for _, source := range slices.Concat(optional.Indexes, optional.FindLinks) {
		if !isDown(source) {
			continue
		}
		var answered time.Time
		if m.loadMemo(lastReachedKey+source, &answered) && time.Since(answered) < 24*time.Hour {
			return optional, hint.Add(fmt.Errorf("pip's settings name %s, which is no longer reachable", WithoutCredentials(source)),
				"try again later, or remove it from pip's settings")
		}
		m.skipped = append(m.skipped, fmt.Sprintf("pip's settings name %s, which is unreachable and was skipped.", WithoutCredentials(source)))
	}
	optional.Indexes, optional.FindLinks = slices.DeleteFunc(optional.Indexes, isDown), slices.DeleteFunc(optional.FindLinks, isDown)
	return optional, nil
}

const lastReachedKey = "last answer of "

// WithoutCredentials returns a source's URL without credentials or query, for display.
func WithoutCredentials(source string) string {
	address, err := url.Parse(source)
	if err != nil {
		return "an invalid URL"
	}
	address.User, address.RawQuery = nil, ""
	return address.String()
}

// SmallPackage is on every mirror and has no dependencies, so it shows whether an index works.
const SmallPackage = "six"

// unlessRefused keeps expired credentials from affecting a verdict. When uv merges indexes, it
// silently skips one that rejects its credentials, and then reports that the release does not exist.
func (m *Manager) unlessRefused(ctx context.Context, err error) error {
	if !m.sources.Merged || !Unsolvable(err) {
		return err
	}
	if _, refusal := m.sources.Releases(ctx, SmallPackage); refusal != nil {
		return fmt.Errorf("uv found no suitable packages, and an index could not be queried: %w", refusal)
	}
	return err
}

func (m *Manager) querySources(ctx context.Context, settings uvSettings) (pyindex.Sources, error) {
	args := []string{"pip", "compile", "-", "--quiet", "--no-header", "--emit-index-url", "--emit-find-links"}
	if python, ok := m.anyPython.Load().(string); ok { // uv's own search goes through version managers' shims, which is slow
		args = append(args, "--python", python)
	}
	out, err := m.run(ctx, settings, "", args...)
	var sources pyindex.Sources
	var fallback []string
	for line := range strings.Lines(out) {
		switch option, value, _ := strings.Cut(strings.TrimSpace(line), " "); option {
		case "--index-url":
			fallback = []string{value}
		case "--extra-index-url":
			sources.Indexes = append(sources.Indexes, value)
		case "--find-links":
			sources.FindLinks = append(sources.FindLinks, value)
		}
	}
	sources.Indexes = append(sources.Indexes, fallback...)
	return sources, err
}

// isMissingFolder reports whether a find-links value is a folder that does not exist. pip ignores such a folder, but uv fails on it.
func isMissingFolder(link string) bool {
	_, err := os.Stat(link)
	return err != nil && !strings.Contains(link, "://")
}
