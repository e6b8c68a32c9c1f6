// Package install builds the commands that install pins with the user's package manager.
package install

import (
	"cmp"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

// The tools.
const (
	Pip = "pip"
	// UVPip is uv on an environment with no lock file, and UV on a project that has one.
	UVPip  = "uv pip"
	UV     = "uv"
	Poetry = "poetry"
	Conda  = "conda"
)

// Target is the environment to change.
type Target struct {
	Tool string
	// Python is the environment's interpreter, and Prefix its folder. They are empty if the tool finds the environment by itself.
	Python, Prefix string
	// InNotebook formats the commands for a notebook cell. LacksPip means that pip must be installed before %pip works.
	InNotebook, NeedsPip bool
	// Groups maps each package in a dependency group or an extra to the flags that select those, such as --group=dev.
	// The flag for the main dependencies is "".
	Groups map[string][]string
	// CondaNames maps the distributions that came from conda to their packages there.
	CondaNames map[string]string
	// CondaProgram is conda, which is the default, mamba or micromamba.
	CondaProgram string
	// Project is the folder with the lock file, if the user is outside it.
	Project string
	// OtherPython is the executable of the Python to switch to. It is empty if the tool can find it by version.
	OtherPython string
	// Others are the further requirements of a new environment, and Editable the folders to install in it.
	Others, Editable []string
}

// OfReporter returns the environment of a bundle's reporter, inferred from its packages.
func OfReporter(d schemas.Description, inNotebook bool) Target {
	has := func(test func(schemas.Package) bool) bool { return slices.ContainsFunc(d.Packages, test) }
	t := Target{Tool: Pip, InNotebook: inNotebook, NeedsPip: !has(func(p schemas.Package) bool { return p.Name == "pip" })}
	if len(d.Conda) > 0 {
		t.Tool, t.CondaNames = Conda, CondaNames(d.Conda)
	} else if t.NeedsPip && has(func(p schemas.Package) bool { return p.Installer == "uv" }) {
		t.Tool = UVPip
	}
	return t
}

// CondaNames maps distributions to the conda packages that provide them. A package with the distribution's own name wins: matplotlib over matplotlib-base.
func CondaNames(packages []schemas.CondaPackage) map[string]string {
	names := map[string]string{}
	for _, p := range packages {
		for _, name := range p.Provides {
			names[name] = p.Name
			if slices.ContainsFunc(packages, func(other schemas.CondaPackage) bool { return other.Name == name }) {
				names[name] = name
			}
		}
	}
	return names
}

// Commands returns the commands that install pins. If python is set they also switch to that minor version, which for pip and uv pip means a new environment.
func (t Target) Commands(pins []string, python string) []string {
	switch {
	case len(pins) == 0 && python == "":
		return nil
	case t.Tool == UV:
		return t.inProject(pins, python, []string{"python", "pin"}, []string{"--frozen"}, t.uvSync(pins))
	case t.Tool == Poetry:
		return t.inProject(pins, python, []string{"env", "use"}, nil, []string{"install"})
	case t.Tool == Conda:
		return t.withConda(pins, python)
	case python != "":
		return t.inNewEnvironment(slices.Concat(pins, t.Others), python)
	}
	return t.withPip(pins)
}

func (t Target) shell(words ...string) string {
	if t.InNotebook {
		return "!" + report.Command(words...)
	}
	return report.Command(words...)
}

func (t Target) withPip(pins []string) []string {
	switch {
	case t.InNotebook && t.NeedsPip:
		return []string{"import sys", `!"{sys.executable}" -m ensurepip`, "%pip install " + report.Command(pins...)}
	case t.InNotebook:
		return []string{"%pip install " + report.Command(pins...)}
	case t.Tool == UVPip && t.Python != "":
		return []string{t.shell(append([]string{"uv", "pip", "install", "--python", t.Python}, pins...)...)}
	case t.Tool == UVPip:
		return []string{t.shell(append([]string{"uv", "pip", "install"}, pins...)...)}
	}
	return []string{t.shell(append([]string{cmp.Or(t.Python, "python"), "-m", "pip", "install"}, pins...)...)}
}

// inProject returns the commands that update every dependency group that declares a package. With several groups, uv resolves only after the last.
func (t Target) inProject(pins []string, python string, usePython, unresolved, sync []string) (commands []string) {
	tool, additions := []string{t.Tool}, t.Additions(pins)
	if t.Project != "" {
		tool = append(tool, "--directory", t.Project)
	}
	if python != "" {
		commands = append(commands, t.shell(slices.Concat(tool, usePython, []string{cmp.Or(t.OtherPython, python)})...))
	}
	if len(additions) < 2 {
		unresolved = nil
	}
	for _, arguments := range additions {
		commands = append(commands, t.shell(slices.Concat(tool, []string{"add"}, unresolved, arguments)...))
	}
	if unresolved != nil || len(pins) == 0 || python != "" && t.Tool == Poetry {
		commands = append(commands, t.shell(append(tool, sync...)...))
	}
	return commands
}

// uvSync returns a sync that removes no package. It selects a group or an extra for each pin that is not a main dependency.
func (t Target) uvSync(pins []string) []string {
	words := []string{"sync", "--inexact"}
	for _, pin := range pins {
		name, _, _ := strings.Cut(pin, "==")
		if places := t.Groups[name]; places != nil {
			if flag := strings.Replace(slices.Min(places), "--optional", "--extra", 1); flag != "" && !slices.Contains(words, flag) {
				words = append(words, flag)
			}
		}
	}
	return words
}

// Additions returns the arguments of one `add` for each dependency group that declares some of the pins' packages.
func (t Target) Additions(pins []string) (additions [][]string) {
	byPlace := map[string][]string{}
	for _, pin := range pins {
		name, _, _ := strings.Cut(pin, "==")
		places := t.Groups[name]
		if places == nil {
			places = []string{""}
		}
		for _, place := range places {
			byPlace[place] = append(byPlace[place], pin)
		}
	}
	// Poetry resolves after each `add`. The main dependencies come last, because packages in groups tend to require them.
	for _, place := range slices.Backward(slices.Sorted(maps.Keys(byPlace))) {
		additions = append(additions, append(strings.Fields(place), byPlace[place]...))
	}
	return additions
}

func (t Target) withConda(pins []string, python string) (commands []string) {
	var specs, wheels []string
	if python != "" {
		specs = []string{"python=" + python}
	}
	for _, pin := range pins {
		if name, version, _ := strings.Cut(pin, "=="); t.CondaNames[name] != "" {
			specs = append(specs, t.CondaNames[name]+"=="+version)
		} else {
			wheels = append(wheels, pin)
		}
	}
	switch program := cmp.Or(t.CondaProgram, "conda"); {
	case specs == nil:
	case t.InNotebook:
		commands = []string{"%" + program + " install --yes " + report.Command(specs...)}
	case t.Prefix != "":
		commands = []string{t.shell(append([]string{program, "install", "--prefix", t.Prefix}, specs...)...)}
	default:
		commands = []string{t.shell(append([]string{program, "install"}, specs...)...)}
	}
	if wheels != nil {
		commands = append(commands, t.withPip(wheels)...)
	}
	return commands
}

func (t Target) inNewEnvironment(requirements []string, python string) []string {
	folder := ".venv-" + python
	program := filepath.Join(folder, "bin", "python")
	commands := []string{t.shell(cmp.Or(t.OtherPython, "python"+python), "-m", "venv", folder)}
	if runtime.GOOS == "windows" {
		program = filepath.Join(folder, "Scripts", "python")
	}
	installing := []string{program, "-m", "pip", "install"}
	if t.Tool == UVPip {
		commands, installing = []string{t.shell("uv", "venv", "--python", cmp.Or(t.OtherPython, python), folder)}, []string{"uv", "pip", "install", "--python", folder}
	}
	if len(requirements) > 0 {
		commands = append(commands, t.shell(append(installing, requirements...)...))
	}
	for _, source := range t.Editable {
		commands = append(commands, t.shell(append(installing, "--no-deps", "-e", source)...))
	}
	if t.InNotebook {
		commands = append(commands, t.shell(program, "-m", "ipykernel", "install", "--user", "--name", "python"+python))
	}
	return commands
}
