package builder

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

const maxStepsBack = 5

// backdating moves the dependencies of the replaced packages back in time after an import has
// failed. Old releases rarely cap numpy.
type backdating struct {
	installer Installer
	plan      *plan
	in        *Installation
	failure   *schemas.Failure
}

// step returns the mending with the dependencies one step older, or nil if that would change nothing.
func (b backdating) step(ctx context.Context) (*trial.Mending, error) {
	mended := b.plan.env.Mended
	if mended.StepsBack >= maxStepsBack || len(b.plan.replaced) == 0 {
		return nil, nil
	}
	// A release need not declare what it must match, as jax did not jaxlib, but then the error names it.
	companions := b.namedIn(b.failure.Message)
	older, day, err := b.ofTheirTime(ctx, companions)
	if err != nil {
		return nil, err
	}
	if older != nil {
		mended.StepsBack = maxStepsBack // the dates give one answer, however often they are asked
	} else {
		mended.StepsBack++
		if older, err = b.previousSeries(ctx); err != nil {
			return nil, err
		}
	}
	inStep, err := b.inStep(ctx, companions)
	if err != nil {
		return nil, err
	}
	maps.Copy(older, inStep)

	mended.Moved, mended.AsOf = nil, day
	for _, name := range slices.Sorted(maps.Keys(older)) {
		if older[name] != b.version(name) && older[name] != b.plan.preferred[name] && b.plan.held[name] == "" {
			mended.Moved = append(mended.Moved, name)
		}
	}
	if mended.Moved == nil {
		return nil, nil
	}
	earlier := mended.Older
	mended.Older = map[string]string{}
	maps.Copy(mended.Older, earlier)
	maps.Copy(mended.Older, older)
	return &mended, nil
}

// version returns the version of a package that the failed run had.
func (b backdating) version(name string) string { return b.in.Packages[name].Version }

// namedIn returns the installed packages, the replaced ones aside, that a text mentions.
func (b backdating) namedIn(text string) []string {
	mentioned := func(word string) bool {
		return regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(word, "")) + `\b`).MatchString(text)
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(b.in.Packages)) {
		if !b.plan.isReplaced(name) && (mentioned(name) || slices.ContainsFunc(b.plan.captured[name].Modules, mentioned)) {
			names = append(names, name)
		}
	}
	return names
}

// ofTheirTime resolves the replaced packages as of the day after their release, with those
// companions that existed then. It returns nil if the index has no dates, or had no such set.
func (b backdating) ofTheirTime(ctx context.Context, companions []string) (versions map[string]string, day time.Time, err error) {
	alone := pyenv.Request{AllowBuild: b.plan.env.AllowBuild}
	for _, name := range slices.Sorted(maps.Keys(b.plan.replaced)) {
		releases, err := b.installer.Releases(ctx, name)
		if err != nil {
			return nil, day, err
		}
		// Without upload dates, uv would hide every file.
		at := position(releases, b.version(name))
		if at < 0 || releases[at].LastUploaded.IsZero() || b.in.Packages[name].URL != "" {
			continue
		}
		alone.Requirements = append(alone.Requirements, name+"=="+b.version(name))
		if after := releases[at].LastUploaded.Add(24 * time.Hour); after.After(alone.Before) {
			alone.Before = after
		}
	}
	if alone.Requirements == nil {
		return nil, day, nil
	}
	together := alone
	together.Requirements = slices.Concat(alone.Requirements, companions)
	pins, err := b.installer.Resolve(ctx, b.in.Python, together)
	if pyenv.Unsolvable(err) && len(companions) > 0 {
		pins, err = b.installer.Resolve(ctx, b.in.Python, alone)
	}
	if pyenv.Unsolvable(err) {
		return nil, day, nil
	}
	return pins.Versions(), alone.Before, err
}

// previousSeries takes each dependency that the failure names to its previous major release or,
// with none for this Python, to its previous minor one.
func (b backdating) previousSeries(ctx context.Context) (map[string]string, error) {
	said := b.failure.Message
	for _, frame := range b.failure.Frames {
		if !trial.IsUsers(frame) {
			said += "\n" + frame.File + " " + frame.Code
		}
	}
	older := map[string]string{}
	for _, name := range b.namedIn(said) {
		releases, err := b.installer.Releases(ctx, name)
		if err != nil {
			return nil, err
		}
		const major, minor = 1, 2
		for _, digits := range []int{major, minor} {
			if version := b.lastBefore(releases, b.version(name), digits); version != "" {
				older[name] = version
				break
			}
		}
	}
	return older, nil
}

// lastBefore returns the newest usable release before a version's series, or "".
func (b backdating) lastBefore(releases []pyindex.Release, version string, digits int) string {
	for _, release := range slices.Backward(releases[:max(0, position(releases, version))]) {
		usable := !release.Yanked && !release.Version.IsPreRelease() && release.Supports(pyenv.Minor(b.in.Python.Version))
		if older := release.Version.String(); usable && pep440.Series(older, digits) != pep440.Series(version, digits) {
			return older
		}
	}
	return ""
}

// inStep finds the companions that are numbered like a replaced package, as jaxlib is like jax,
// and gives each the number that that package now has, if it has such a release.
func (b backdating) inStep(ctx context.Context, companions []string) (map[string]string, error) {
	versions := map[string]string{}
	for _, replaced := range slices.Sorted(maps.Keys(b.plan.replaced)) {
		captured := pep440.Public(b.plan.captured[replaced].Version)
		for _, name := range companions {
			if !pep440.Same(b.version(name), captured) {
				continue
			}
			releases, err := b.installer.Releases(ctx, name)
			if err != nil {
				return nil, err
			}
			if position(releases, b.version(replaced)) >= 0 {
				versions[name] = b.version(replaced)
			}
		}
	}
	return versions, nil
}

func position(releases []pyindex.Release, version string) int {
	return slices.IndexFunc(releases, func(release pyindex.Release) bool {
		return pep440.Same(release.Version.String(), pep440.Public(version))
	})
}
