package builder

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/conda"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Conda is the Installer that installs the reporter's conda packages from the user's channels. The rest is installed on top, as wheels.
type Conda struct {
	UV
	Channel *Channel
}

// PythonFor accepts a version, but not an executable.
func (c Conda) PythonFor(ctx context.Context, request, captured string) (*pyenv.Interpreter, error) {
	version := pyenv.Minor(cmp.Or(request, captured))
	if !pyenv.IsVersion(cmp.Or(request, version)) {
		return nil, errors.New("a conda environment has its own Python, so with --installer conda, --python must be a version")
	}
	if strings.HasSuffix(request, pyenv.FreeThreaded) {
		version += pyenv.FreeThreaded
	}
	return c.maker().Python(ctx, version)
}

func (c Conda) maker() *pyenv.Conda { return c.Channel.conda.Reporting(c.Progress.Report) }

// Releases lists a conda package's releases from the channels, and any other package's from the indexes.
func (c Conda) Releases(ctx context.Context, name string) ([]pyindex.Release, error) {
	switch {
	case strings.HasPrefix(name, pyenv.CondaPrefix):
		return nil, nil
	case c.Channel.providers[name] == "":
		return c.UV.Releases(ctx, name)
	}
	files, err := c.Channel.Files(ctx)
	return pyindex.Group(name, files[name]), err
}

// Resolve picks the wheels first, since they may need conda's packages.
func (c Conda) Resolve(ctx context.Context, python *pyenv.Interpreter, request pyenv.Request) (pyenv.Pins, error) {
	wheels, specs := c.split(request)
	pins := pyenv.Pins{}
	if len(wheels.Requirements) > 0 {
		var err error
		if pins, err = c.UV.Resolve(ctx, python, wheels); err != nil {
			return nil, err
		}
	}
	if request.NoDeps && len(specs) == 0 {
		return pins, nil
	}
	for _, p := range c.Channel.code.Packages {
		for name := range p.Requires {
			if provider := c.Channel.providers[name]; pins[p.Name].Version != "" && provider != "" && pins[name].Version == "" {
				specs = append(specs, provider)
			}
		}
	}
	records, err := c.solve(ctx, append(specs, conda.Python(python.Series())), request)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		for _, name := range c.Channel.namesOf(record, pins) {
			pins[name] = pyenv.Pin{Version: record.Version, Conda: record.Explicit()}
		}
	}
	return pins, nil
}

// split divides a request into one for uv, which excludes conda's packages, and specs for conda.
func (c Conda) split(request pyenv.Request) (wheels pyenv.Request, specs []string) {
	providers := maps.Clone(c.Channel.providers)
	for _, text := range slices.Concat(request.Requirements, request.Overrides) {
		if parsed, err := pep508.Read(text); err == nil && parsed.URL != "" {
			delete(providers, parsed.Name)
		}
	}
	wheels = request
	wheels.Requirements, wheels.Overrides = nil, nil
	wheels.Used = slices.DeleteFunc(slices.Clone(request.Used), func(name string) bool { return providers[name] != "" })
	for i, text := range slices.Concat(request.Requirements, request.Overrides) {
		parsed, _ := pep508.Read(text) // a plan has checked it
		switch {
		case providers[parsed.Name] != "":
			specs = append(specs, providers[parsed.Name]+parsed.Specifier)
		case i < len(request.Requirements):
			wheels.Requirements = append(wheels.Requirements, text)
		default:
			wheels.Overrides = append(wheels.Overrides, text)
		}
	}
	wheels.Excluded = slices.Concat(request.Excluded, slices.Sorted(maps.Keys(providers)))
	return wheels, specs
}

var (
	namedPin    = regexp.MustCompile(`pin on ([\w.-]+)`)
	missingName = regexp.MustCompile(`([\w.-]+)[ =*]* does not exist`)
)

// solve keeps the reporter's builds or, failing that, their versions. conda has no soft preferences, so
// each is a pin that is relaxed when the solver names it in a conflict.
func (c Conda) solve(ctx context.Context, specs []string, request pyenv.Request) ([]conda.Record, error) {
	// Another channel may have none of the builds, and the solver names few at a time.
	const patientRounds, maxRounds = 3, 16
	pins, extras := c.Channel.pins(request.Preferred), c.Channel.loaded()
	if request.NoDeps {
		pins, extras = nil, nil
	}
	for round := 1; ; round++ {
		var firsts []string
		for _, name := range slices.Sorted(maps.Keys(pins)) {
			firsts = append(firsts, pins[name][:min(1, len(pins[name]))]...)
		}
		records, err := c.maker().Solve(ctx, slices.Compact(slices.Sorted(slices.Values(slices.Concat(specs, extras)))), firsts)
		conflict, isConflict := errors.AsType[conda.Conflict](err)
		if !isConflict {
			return records, err
		}
		eased := false
		for _, name := range slices.Compact(slices.Sorted(slices.Values(groups(namedPin, string(conflict))))) {
			if len(pins[name]) > 0 {
				pins[name], eased = pins[name][1:], true
			}
		}
		for _, name := range groups(missingName, string(conflict)) {
			if at := slices.Index(extras, name); at >= 0 {
				extras, eased = slices.Delete(extras, at, at+1), true
			}
		}
		switch {
		case !eased || round > maxRounds:
			return nil, &pyenv.UnsolvableError{Reason: "your conda channels have no compatible packages: " + string(conflict)}
		case round == patientRounds:
			c.Channel.dropBuilds(pins)
		case round == maxRounds:
			pins = nil
		}
	}
}

func groups(pattern *regexp.Regexp, text string) (found []string) {
	for _, parts := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, parts[1])
	}
	return found
}

// Install reuses the cached environment if there is one.
func (c Conda) Install(ctx context.Context, python *pyenv.Interpreter, pins pyenv.Pins, allowBuild bool) (*Installation, error) {
	env, err := c.maker().Build(ctx, python, pins, allowBuild)
	if err != nil {
		return nil, err
	}
	in := installationOf(env, python)
	in.Variables, in.Differences = map[string]string{"CONDA_PREFIX": env.Dir}, c.Channel.differences(pins)
	return in, nil
}

// WhyUnavailable says why the user's channels cannot provide the conda packages that the code imports, or returns "".
func (c Conda) WhyUnavailable(ctx context.Context) (string, error) {
	p := newPlan(c.Channel.code, trial.Environment{})
	request := p.request()
	request.Requirements = nil
	for _, each := range p.wanted() {
		if p.captured[each.name].Use == schemas.Imported {
			request.Requirements = append(request.Requirements, each.requirement)
		}
	}
	python := pyenv.Minor(c.Channel.code.Fingerprint.Python.Version)
	if !pyenv.IsVersion(python) {
		return "the bundle does not record its Python version", nil
	}
	_, specs := c.split(request)
	_, err := c.solve(ctx, append(specs, "python="+python), request)
	if pyenv.Unsolvable(err) {
		return strings.TrimSuffix(trial.ExplainError(err).Reason, "."), nil
	}
	return "", err
}
