package replay

import (
	"context"
	"fmt"
	"runtime"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/schemas"
)

// environment builds the plan's environment.
func (r *replayer) environment(ctx context.Context) (*pyenv.Env, error) {
	p := r.plan
	if pins := r.exactPins(p); pins != nil {
		if env, err := r.manager.Build(ctx, r.python, pins, r.options.AllowBuild); !pyenv.Unsolvable(err) {
			return env, err
		}
	}
	r.options.Progress("resolving packages")
	pins, err := r.resolve(ctx, p)
	if pyenv.Unsolvable(err) {
		pins, err = r.resolveWithLess(ctx, p, err)
	}
	if err != nil {
		return nil, err
	}
	return r.manager.Build(ctx, r.python, pins, r.options.AllowBuild)
}

// exactPins returns the reporter's very packages, conflicts and all, where those are what is asked
// for. On another platform or Python the dependencies differ, and must be resolved.
func (r *replayer) exactPins(p *plan) pyenv.Pins {
	captured := r.Fingerprint
	if p.replaces() || p.added > 0 || captured.OS.Family != runtime.GOOS || captured.OS.Arch != runtime.GOARCH ||
		pyenv.Minor(captured.Python.Version) != pyenv.Minor(r.python.Version) {
		return nil
	}
	pins := pyenv.Pins{}
	for name, each := range p.captured {
		// conda builds against its own libraries, so its packages require other things than the wheels do.
		if each.Use != "" && each.Installer == "conda" {
			return nil
		}
		if each.Use != "" {
			pins[name] = pyenv.Pin{Version: each.Version}
		}
	}
	return pins
}

func (r *replayer) resolve(ctx context.Context, p *plan) (pyenv.Pins, error) {
	return r.manager.Resolve(ctx, r.python, pyenv.Request{
		Requirements: p.requirements(), Preferred: p.preferred, Overrides: p.overrides(r.Conflicts), AllowBuild: r.options.AllowBuild,
	})
}

// resolveWithLess does without the packages that were merely loaded and that the index lacks,
// such as a distribution's or a cloud's own. What the code imports cannot be done without.
func (r *replayer) resolveWithLess(ctx context.Context, p *plan, first error) (pyenv.Pins, error) {
	dropped := false
	for _, requirement := range p.requirements() {
		err := r.available(ctx, requirement)
		name := pep508.Normalize(strings.FieldsFunc(requirement, func(c rune) bool { return strings.ContainsRune("=<>!~@[; ", c) })[0])
		switch {
		case err == nil:
		case !pyenv.Unsolvable(err):
			return nil, err
		case p.with[name] == "" && p.captured[name].Use == schemas.Loaded:
			delete(p.roots, name)
			dropped = true
			p.notes = append(p.notes, fmt.Sprintf("%s was loaded at capture and is left out: the index has no wheel of it.", name))
		case r.takeSibling(ctx, name, requirement):
			dropped = true
		default:
			hint := "Try another Python with --python, or --allow-build."
			if p.with[name] == "" {
				hint = fmt.Sprintf("Give another release or a wheel with --with %s==VERSION, or use --here.", name)
			}
			return nil, &pyenv.UnsolvableError{Reason: fmt.Sprintf("no wheel of %s fits Python %s here. %s", requirement, pyenv.Minor(r.python.Version), hint)}
		}
	}
	if !dropped {
		return nil, first
	}
	return r.resolve(ctx, p)
}

func (r *replayer) available(ctx context.Context, requirement string) error {
	_, err := r.manager.Resolve(ctx, r.python, pyenv.Request{Requirements: []string{requirement}, NoDeps: true, AllowBuild: r.options.AllowBuild})
	return err
}

// takeSibling replaces a distribution that this platform lacks, such as tensorflow-macos, by its sibling of the same release.
func (r *replayer) takeSibling(ctx context.Context, name, requirement string) bool {
	p := r.plan
	parsed, _ := pep508.Parse(requirement)
	if parsed.Specifier == "" && p.preferred[name] != "" {
		parsed.Specifier = "==" + p.preferred[name]
	}
	for _, sibling := range frameworks.Siblings(name) {
		if !strings.Contains(sibling, "nightly") && r.available(ctx, sibling+parsed.Specifier) == nil {
			delete(p.roots, name)
			delete(p.with, name)
			p.with[sibling] = sibling + parsed.Specifier
			p.notes = append(p.notes, fmt.Sprintf("%s has no wheel for this machine, so %s takes its place.", name, sibling))
			return true
		}
	}
	return false
}
