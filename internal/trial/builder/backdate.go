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

// backdating moves an environment to another date, after a replaced package has failed with the reporter's other packages. This
// is needed because old releases rarely put an upper bound on dependencies such as numpy.
type backdating struct {
	installer Installer
	plan      *plan
	in        *Installation
	failure   *schemas.Failure
}

// step returns the repairs with the dependencies one step older, or nil if that would change nothing.
func (b backdating) step(ctx context.Context) (*trial.Repairs, error) {
	repairs := b.plan.env.Repairs
	if repairs.StepsBack >= maxStepsBack || len(b.plan.replaced) == 0 {
		return nil, nil
	}
	// A release may not declare a package that it must match, as jax did not declare jaxlib, but then the error names it.
	mentioned := b.namedIn(b.failure.Message)
	older, err := b.lockstepVersions(ctx, mentioned)
	if err != nil {
		return nil, err
	}
	if repairs.AsOf, repairs.Newer, err = b.dateOfReplaced(ctx); err != nil {
		return nil, err
	}
	if repairs.AsOf.IsZero() {
		previous, err := b.previousSeries(ctx)
		if err != nil {
			return nil, err
		}
		maps.Copy(previous, older)
		older, repairs.StepsBack = previous, repairs.StepsBack+1
	} else {
		// Repeating this step would give the same date, so it is the last.
		repairs.StepsBack, repairs.Added = maxStepsBack, slices.Concat(repairs.Added, mentioned)
	}
	maps.DeleteFunc(older, func(name, _ string) bool { return b.plan.pinned[name] != "" })
	earlier := repairs.Older
	repairs.Older = map[string]string{}
	maps.Copy(repairs.Older, earlier)
	maps.Copy(repairs.Older, older)
	if changes, err := b.changesAnything(ctx, repairs); err != nil || !changes {
		return nil, err
	}
	return &repairs, nil
}

func (b backdating) changesAnything(ctx context.Context, repairs trial.Repairs) (bool, error) {
	env := b.plan.env
	env.Repairs = repairs
	p := newPlan(b.plan.code, env)
	pins, err := resolve(ctx, b.installer, b.in.Python, p)
	if pyenv.Unsolvable(err) {
		return false, nil
	}
	return err == nil && !maps.Equal(pins, b.in.resolved), err
}

// version returns the version of a package that the failed run had.
func (b backdating) version(name string) string { return b.in.Packages[name].Version }

// namedIn returns the installed packages that a text mentions, except the replaced ones.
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

// dateOfReplaced returns the day after the latest of the replaced packages was released, and whether that package
// is newer than the reporter's. The day is zero if the index has no dates.
func (b backdating) dateOfReplaced(ctx context.Context) (day time.Time, newer bool, err error) {
	for _, name := range slices.Sorted(maps.Keys(b.plan.replaced)) {
		releases, err := b.installer.Releases(ctx, name)
		if err != nil {
			return day, false, err
		}
		if at := position(releases, b.version(name)); at >= 0 && (b.in.Packages[name].URL == "" || b.in.Packages[name].Built) && DayAfter(releases[at]).After(day) {
			day, newer = DayAfter(releases[at]), pep440.Compare(b.version(name), b.plan.captured[name].Version) > 0
		}
	}
	return day, newer, nil
}

// previousSeries downgrades each dependency that the failure names to its previous major release or,
// if this Python has none, to its previous minor release.
func (b backdating) previousSeries(ctx context.Context) (map[string]string, error) {
	text := b.failure.Message
	for _, frame := range b.failure.Frames {
		if !trial.IsUsers(frame) {
			text += "\n" + frame.File + " " + frame.Code
		}
	}
	older := map[string]string{}
	for _, name := range b.namedIn(text) {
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

// lockstepVersions finds the packages that had the same version as a replaced package, as jaxlib has jax's. It
// gives each the replaced package's new version, if such a release exists.
func (b backdating) lockstepVersions(ctx context.Context, mentioned []string) (map[string]string, error) {
	versions := map[string]string{}
	for _, replaced := range slices.Sorted(maps.Keys(b.plan.replaced)) {
		captured := pep440.Public(b.plan.captured[replaced].Version)
		for _, name := range mentioned {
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
