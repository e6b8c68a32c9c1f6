package replay

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/schemas"
)

const maxStepsBack = 5

// backdate moves the dependencies of the replaced packages back in time after an import has
// failed, and reports whether that changes anything. Old releases rarely cap numpy.
func (r *replayer) backdate(ctx context.Context, pins pyenv.Pins, failure *schemas.Failure) (bool, error) {
	p := r.plan
	if p.backdated >= maxStepsBack || len(p.with) == 0 {
		return false, nil
	}
	sources, err := r.manager.Sources(ctx)
	if err != nil {
		return false, err
	}
	// A release need not declare what it must match, as jax did not jaxlib, but then the error names it.
	companions := r.namedIn(failure.Message, pins)
	older, when, err := r.ofTheirTime(ctx, sources, pins, companions)
	if p.backdated++; when != "" {
		p.backdated = maxStepsBack
	} else if err == nil {
		when = "older dependencies"
		older, err = r.stepBack(ctx, sources, pins, failure)
	}
	if err == nil {
		err = r.keepInStep(ctx, sources, pins, companions, older)
	}
	if err != nil {
		return false, err
	}
	var moved []string
	for _, name := range slices.Sorted(maps.Keys(older)) {
		if older[name] != pins[name].Version && older[name] != p.preferred[name] && p.held[name] == "" {
			moved = append(moved, name+" "+older[name])
		}
		p.preferred[name] = older[name]
	}
	if moved != nil {
		const start = "An import failed beside the captured packages, so this run prefers "
		p.notes = slices.DeleteFunc(p.notes, func(note string) bool { return strings.HasPrefix(note, start) })
		p.notes = append(p.notes, fmt.Sprintf("%s%s: %s.", start, when, strings.Join(moved, ", ")))
	}
	return moved != nil, nil
}

// namedIn returns the installed packages, the replaced ones aside, that a text mentions.
func (r *replayer) namedIn(text string, pins pyenv.Pins) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(pins)), func(name string) bool {
		return r.plan.with[name] != "" || !slices.ContainsFunc(append([]string{name}, r.plan.captured[name].Modules...), func(module string) bool {
			return regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(module, "")) + `\b`).MatchString(text)
		})
	})
}

// ofTheirTime resolves the replaced packages as of their release, with those companions that existed
// then. It names no time if the index has no dates.
func (r *replayer) ofTheirTime(ctx context.Context, sources pyindex.Sources, pins pyenv.Pins, companions []string) (versions map[string]string, when string, err error) {
	spec := pyenv.Request{AllowBuild: r.options.AllowBuild}
	for name := range r.plan.with {
		releases, err := sources.Releases(ctx, name)
		if err != nil {
			return nil, "", err
		}
		// Without upload dates, uv would hide every file.
		if at := position(releases, pins[name].Version); at >= 0 && !releases[at].LastUploaded.IsZero() && pins[name].URL == "" {
			spec.Requirements = append(spec.Requirements, name+"=="+pins[name].Version)
			if day := releases[at].LastUploaded.Add(24 * time.Hour); day.After(spec.Before) {
				spec.Before = day
			}
		}
	}
	if spec.Requirements == nil {
		return nil, "", nil
	}
	whole := spec
	whole.Requirements = slices.Concat(spec.Requirements, companions)
	dated, err := r.manager.Resolve(ctx, r.python, whole)
	if pyenv.Unsolvable(err) && len(companions) > 0 {
		dated, err = r.manager.Resolve(ctx, r.python, spec)
	}
	if pyenv.Unsolvable(err) {
		return nil, "", nil
	}
	return dated.Versions(), "the dependencies of " + spec.Before.Format("January 2006"), err
}

// keepInStep gives a companion that still has a replaced package's captured number its new one, if it has such a release.
func (r *replayer) keepInStep(ctx context.Context, sources pyindex.Sources, pins pyenv.Pins, companions []string, versions map[string]string) error {
	for _, replaced := range slices.Sorted(maps.Keys(r.plan.with)) {
		captured, version := r.plan.captured[replaced].Version, pins[replaced].Version
		for _, name := range companions {
			if !pep440.Same(pins[name].Version, pep440.Public(captured)) {
				continue
			}
			releases, err := sources.Releases(ctx, name)
			if err != nil {
				return err
			}
			if position(releases, version) >= 0 {
				versions[name] = version
			}
		}
	}
	return nil
}

func position(releases []pyindex.Release, version string) int {
	return slices.IndexFunc(releases, func(release pyindex.Release) bool {
		return pep440.Same(release.Version.String(), pep440.Public(version))
	})
}

// stepBack takes each dependency that the failure names to its previous major release or, with
// none for this Python, to its previous minor one.
func (r *replayer) stepBack(ctx context.Context, sources pyindex.Sources, pins pyenv.Pins, failure *schemas.Failure) (map[string]string, error) {
	said := failure.Message
	for _, frame := range slices.DeleteFunc(slices.Clone(failure.Frames), isUsers) {
		said += "\n" + frame.File + " " + frame.Code
	}
	older := map[string]string{}
	for _, name := range r.namedIn(said, pins) {
		pin := pins[name]
		releases, err := sources.Releases(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, digits := range []int{2, 1} { // the later, and so the larger step, wins
			for _, release := range releases[:max(0, position(releases, pin.Version))] {
				version := release.Version.String()
				if pep440.Series(version, digits) != pep440.Series(pin.Version, digits) && !release.Yanked &&
					!release.Version.IsPreRelease() && release.Supports(pyenv.Minor(r.python.Version)) {
					older[name] = version
				}
			}
		}
	}
	return older, nil
}
