package pin

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/pinning"
	"github.com/reprobox/reprobox/internal/present/install"
	"github.com/reprobox/reprobox/schemas"
)

// This file builds the commands that apply the pins, in a form that the user's package manager will accept.

// addCommands adds the install commands to a result, with notes about them.
func (c *code) addCommands(ctx context.Context, result *pinning.Result, t install.Target, dists map[string]*site.Dist) {
	if t.Tool == install.Conda && !result.WorksWithConda && result.Outcome != schemas.NotFound {
		t.Tool = install.Pip
		if result.Python != "" || slices.ContainsFunc(result.Pins, func(pin string) bool { return t.CondaNames[strings.Split(pin, "==")[0]] != "" }) {
			result.Notes = append(result.Notes, "The pins were verified with wheels, but could not be verified with conda's builds, so the command uses pip.")
		}
	}
	if (t.Tool == install.UV || t.Tool == install.Poetry) && result.Python == "" && len(result.Pins) > 0 {
		if conflict := c.lockConflict(ctx, t, result.Pins); conflict != "" {
			note := "These pins cannot be locked, " + conflict + "\nSo the command only installs them"
			if t.Tool == install.UV {
				t.Tool, t.Python, note = install.UVPip, displayPath(c.project.environment()), note+". Use `uv run --no-sync` from then on."
			} else {
				t.Tool, note = install.Pip, note+", and `poetry install` undoes that."
			}
			result.Notes = append(result.Notes, note)
		}
	}
	if result.Python != "" && (t.Tool == install.Pip || t.Tool == install.UVPip) {
		result.Notes = append(result.Notes, fmt.Sprintf("The commands make a new environment. Use it from then on instead of %s, including in scripts and as the notebook kernel.", displayPath(c.Python.Prefixes[0])))
	}
	if result.Python != "" && !c.findsPython(ctx, t.Tool, result.Python) {
		t.OtherPython = result.PythonExecutable
	}
	for _, name := range result.TopLevel {
		if pin := name + "==" + result.Packages[name]; !slices.Contains(result.Pins, pin) {
			t.Others = append(t.Others, pin)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(dists)) {
		if folder := dists[name].SourceDir(); folder != "" {
			t.Editable = append(t.Editable, displayPath(folder))
		}
	}
	result.Install = t.Commands(result.Pins, result.Python)
	if allowed := c.project.read().Project.RequiresPython; result.Python != "" && c.project.lock != "" && !pep440.Allows(allowed, result.Python+".99") {
		result.Notes = append(result.Notes, fmt.Sprintf("First change requires-python in pyproject.toml, since %s rules out Python %s.", allowed, result.Python))
	}
}

// findsPython reports whether a tool can find a Python by its version. reprobox looks in more places, such as behind pyenv's shims.
func (c *code) findsPython(ctx context.Context, tool, version string) bool {
	command := []string{"python" + version, "--version"}
	if tool == install.UV || tool == install.UVPip {
		command = []string{"uv", "python", "find", "--no-project", version}
	}
	_, err := c.output(ctx, nil, command...)
	return err == nil
}

// lockConflict adds the pins to a copy of the project's settings, and returns why they cannot be locked, or "". A lock file also covers
// extras, groups and Pythons that no run has tested. A project that needs its other files in order to be locked is not checked.
func (c *code) lockConflict(ctx context.Context, t install.Target, pins []string) string {
	copied, err := os.MkdirTemp("", "reprobox-lock-")
	if err != nil {
		return ""
	}
	defer os.RemoveAll(copied)
	for _, name := range []string{"pyproject.toml", c.project.lock, t.Tool + ".toml"} {
		if text, err := os.ReadFile(filepath.Join(c.project.folder, name)); err == nil {
			if name == "pyproject.toml" {
				text = withFixedVersion(text)
			}
			_ = os.WriteFile(filepath.Join(copied, name), text, 0o600) // without it, the tool fails for another reason
		}
	}
	noInstall := "--lock"
	if t.Tool == install.UV {
		noInstall = "--frozen"
	}
	var commands [][]string
	for _, arguments := range t.Additions(pins) {
		commands = append(commands, append([]string{"add", noInstall}, arguments...))
	}
	if t.Tool == install.UV {
		commands = append(commands, []string{"lock", "--no-build"})
	}
	env := []string{"POETRY_VIRTUALENVS_CREATE=false", "VIRTUAL_ENV=" + c.Python.Prefixes[0]}
	for _, arguments := range commands {
		if _, err := c.output(ctx, env, append([]string{t.Tool, "--directory", copied}, arguments...)...); err != nil {
			reason := conflictReason.FindStringSubmatch(err.Error())
			if reason == nil || strings.Contains(reason[1], "usable wheels") {
				return ""
			}
			return "because " + strings.Join(strings.Fields(reason[1]), " ")
		}
	}
	return ""
}

// withFixedVersion replaces a dynamic version in a pyproject.toml with a constant, so that locking does not need a build.
func withFixedVersion(text []byte) []byte {
	var file map[string]any
	_ = toml.Unmarshal(text, &file) // the package manager reports any syntax error
	project, _ := file["project"].(map[string]any)
	dynamic, _ := project["dynamic"].([]any)
	if !slices.Contains(dynamic, any("version")) {
		return text
	}
	project["version"], project["dynamic"] = "0", slices.DeleteFunc(dynamic, func(field any) bool { return field == "version" })
	text, _ = toml.Marshal(file) // it was read from TOML
	return text
}

// conflictReason matches how uv and Poetry explain a conflict.
var conflictReason = regexp.MustCompile(`(?s)Because (.*?(?:unsatisfiable|solving\s+failed)\.)`)
