package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/schemas"
)

// replay runs the cells, and again for as long as a failure is the environment's and can be mended.
func (r *replayer) replay(ctx context.Context) (result *schemas.Replay, err error) {
	if slices.ContainsFunc(r.Notes, func(n schemas.Note) bool { return n.Kind == schemas.NoteNoSource }) {
		return r.result(schemas.Inconclusive, "The bundle does not hold the code that failed. Ask the reporter to pass source= to reprobox.capture()."), nil
	}
	if r.options.Here {
		return r.replayAsInstalled(ctx)
	}
	if r.python, err = r.manager.PythonFor(ctx, r.options.Python, r.Fingerprint.Python.Version); err != nil {
		return nil, err
	}
	// Each round adds a package or moves the dependencies back in time, so the rounds come to an end.
	for {
		env, err := r.environment(ctx)
		if result != nil && pyenv.Unsolvable(err) {
			return undecided(result, result.Reason+" Setting up another environment failed: "+err.Error()), nil
		} else if err != nil {
			return nil, err
		}
		if result, err = r.runIn(ctx, env); err != nil {
			return nil, err
		}
		if result.Match == schemas.Exact || result.Failure == nil {
			return result, nil
		}
		missing := r.providers(result.Failure, result.Packages)
		if r.plan.add(missing) {
			continue
		}
		if missing == nil && (!r.plan.replaces() || !r.brokenImport(result)) {
			return result, nil
		}
		if moved, err := r.backdate(ctx, env.Pins, result.Failure); err != nil {
			return nil, err
		} else if !moved {
			return undecided(result, "The environment does not work: an import fails with "+headline(result.Failure)), nil
		}
	}
}

func undecided(result *schemas.Replay, reason string) *schemas.Replay {
	result.Verdict, result.Match, result.Reworded, result.Reason = schemas.Inconclusive, "", false, reason
	return result
}

func (r *replayer) runIn(ctx context.Context, env *pyenv.Env) (*schemas.Replay, error) {
	defer env.Close()
	if err := env.Compile(ctx, r.mechanism); err != nil {
		return nil, err
	}
	return r.run(ctx, installation{env.Python, env.Pins.Versions(), []string{env.Site()}, env.Folders(), env.Imported})
}

func (r *replayer) replayAsInstalled(ctx context.Context) (result *schemas.Replay, err error) {
	if r.python, err = r.manager.FindPython(ctx, r.options.Python); err != nil {
		return nil, err
	}
	dists, folders := site.Read(r.python.Path), r.python.Folders()
	for _, dist := range dists {
		if dir := dist.SourceDir(); dir != "" {
			folders = append(folders, dir)
		}
	}
	if result, err = r.run(ctx, installation{r.python.Executable, site.Versions(dists), r.python.Path, folders, func(map[string]string) {}}); err != nil {
		return nil, err
	}
	if missing := r.providers(result.Failure, result.Packages); missing != nil && result.Match != schemas.Exact {
		undecided(result, fmt.Sprintf("The environment of %s lacks %s. Install it, or leave out --here.", r.python.Executable, strings.Join(missing, " and ")))
	}
	return result, nil
}

// providers returns the reporter's packages that have a module which a run could not import, if
// the run had none of them.
func (r *replayer) providers(failure *schemas.Failure, installed map[string]string) []string {
	if failure == nil {
		return nil
	}
	module := failure.MissingModule
	for _, cause := range failure.Causes { // libraries reword the ImportError of an optional dependency
		if name, ok := strings.CutPrefix(cause.Message, "No module named "); ok {
			module = cmp.Or(module, strings.Trim(name, "'"))
		}
	}
	var names []string
	for _, p := range r.Packages {
		direct := site.Provides(p.Modules, module)
		inNamespace := slices.ContainsFunc(p.Modules, func(m string) bool { return strings.HasPrefix(m, module+".") })
		if direct && (p.BundledIn != "" || installed[p.Name] != "" || slices.ContainsFunc(frameworks.Siblings(p.Name), func(s string) bool { return installed[s] != "" })) {
			return nil
		}
		if (direct || inNamespace) && installed[p.Name] == "" && p.Name != "reprobox" && pep508.Pinnable(p.Name, p.Version) {
			names = append(names, p.Name)
		}
	}
	return names
}

// brokenImport reports whether a run failed inside a library's import, unlike the captured run.
func (r *replayer) brokenImport(result *schemas.Replay) bool {
	inImport := slices.ContainsFunc(result.Failure.Frames, func(f schemas.Frame) bool { return !isUsers(f) && f.Function == "<module>" })
	capturedInImport := slices.ContainsFunc(r.Failure.Frames, func(f schemas.Frame) bool { return !isUsers(f) && f.Function == "<module>" })
	return inImport && (result.Verdict == schemas.Different || result.Verdict == schemas.Reproduced && !capturedInImport)
}
