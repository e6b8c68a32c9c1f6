package pin

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/conda"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/present/install"
)

// This file finds the project that contains the code, and the tool that manages its packages.

type project struct {
	// root contains all of the project's files. folder is the nearest folder with a lock file or a .venv, or else the code's folder.
	root, folder string
	// lock is uv.lock or poetry.lock, or empty.
	lock string
}

// findProject searches upwards from dir. It stops at a repository's root, and before the home folder or the temporary folder.
func findProject(dir string) project {
	p, isPlaced := project{root: dir, folder: dir}, false
	home, _ := os.UserHomeDir()
	for folder := dir; folder != filepath.Dir(folder) && (folder == dir || folder != realPath(home) && folder != realPath(os.TempDir())); folder = filepath.Dir(folder) {
		has := func(name string) bool { _, err := os.Stat(filepath.Join(folder, name)); return err == nil }
		locks := slices.DeleteFunc([]string{"uv.lock", "poetry.lock"}, func(name string) bool { return !has(name) })
		if !isPlaced && (len(locks) > 0 || has(".venv")) {
			p.folder, p.lock, isPlaced = folder, cmp.Or(locks...), true
		}
		if slices.ContainsFunc([]string{".git", "pyproject.toml", "setup.py", "requirements.txt", "environment.yml"}, has) || len(locks) > 0 {
			p.root = folder
		}
		if has(".git") {
			break
		}
	}
	return p
}

// environment returns the folder in which uv keeps the project's environment.
func (p project) environment() string {
	name := cmp.Or(os.Getenv("UV_PROJECT_ENVIRONMENT"), ".venv")
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.folder, name)
}

// pythonUnlessActivated returns the Python of the project's environment, or "" if there is none or the user has activated an environment.
func (p project) pythonUnlessActivated(ctx context.Context) string {
	if program, err := pyenv.DefaultPython(); err == nil {
		python, err := pyenv.Describe(ctx, program)
		isInConda := os.Getenv("CONDA_PREFIX") != "" && os.Getenv("CONDA_DEFAULT_ENV") != "base"
		if err == nil && (python.Prefixes[0] != python.Prefixes[1] || isInConda) {
			return ""
		}
	}
	return pythonIn(p.environment())
}

// pythonIn returns env if it is a virtual environment, or else "". An environment's folder is accepted wherever its Python is.
func pythonIn(env string) string {
	if _, err := os.Stat(filepath.Join(env, "pyvenv.cfg")); err != nil {
		return ""
	}
	return env
}

// target returns the environment to change, and the tool that does it.
func (c *code) target(ctx context.Context, dists map[string]*site.Dist, inNotebook bool) install.Target {
	t, prefix := install.Target{Tool: install.Pip, InNotebook: inNotebook, NeedsPip: dists["pip"] == nil}, realPath(c.Python.Prefixes[0])
	if program, err := pyenv.DefaultPython(); err != nil || filepath.Dir(program) != filepath.Dir(c.Python.Executable) {
		t.Python, t.Prefix = displayPath(c.Python.Executable), displayPath(prefix)
	}
	if _, inside := dirs.Within(c.project.folder, realPath(".")); !inside {
		t.Project = displayPath(c.project.folder)
	}
	switch records := conda.Describe(prefix, dists, nil); {
	case c.project.lock == "uv.lock" && (c.temporary != "" || prefix == realPath(c.project.environment())):
		t.Tool, t.Groups = install.UV, c.project.read().groups()
	case c.project.lock == "poetry.lock" && c.isPoetryEnvironment(ctx, prefix):
		t.Tool, t.Groups = install.Poetry, c.project.read().groups()
	case records != nil:
		t.Tool, t.CondaNames = install.Conda, install.CondaNames(records)
		for _, name := range []string{"micromamba", "mamba", "conda"} {
			if _, err := exec.LookPath(name); err == nil {
				t.CondaProgram = name
			}
		}
	case t.NeedsPip || slices.ContainsFunc(slices.Collect(maps.Values(dists)), func(d *site.Dist) bool { return d.Installer == "uv" }):
		// uv looks for an activated environment, and ignores PATH.
		if t.Tool = install.UVPip; realPath(os.Getenv("VIRTUAL_ENV")) != prefix {
			t.Python = displayPath(c.Python.Executable)
		}
	}
	return t
}

// isPoetryEnvironment reports whether `poetry add` would install into the environment at prefix.
func (c *code) isPoetryEnvironment(ctx context.Context, prefix string) bool {
	program, err := c.output(ctx, nil, append([]string{"poetry", "--directory", c.project.folder}, poetryPythonArgs...)...)
	return err == nil && realPath(filepath.Dir(filepath.Dir(program))) == prefix
}

// displayPath returns a path relative to the current folder if it is inside that folder, and otherwise unchanged.
func displayPath(path string) string {
	if rel, inside := dirs.Within(realPath("."), path); inside {
		return filepath.FromSlash(rel)
	}
	return path
}

// pyproject has the places in which a project declares packages.
type pyproject struct {
	Project struct {
		RequiresPython string `toml:"requires-python"`
		Dependencies   []string
		Optional       map[string][]string `toml:"optional-dependencies"`
	}
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		UV struct {
			Dev []string `toml:"dev-dependencies"`
		}
		Poetry struct {
			Dependencies map[string]any
			Dev          map[string]any `toml:"dev-dependencies"`
			Group        map[string]struct{ Dependencies map[string]any }
		}
	}
}

// read returns whatever it can parse of pyproject.toml. The package manager reports any syntax error.
func (p project) read() (file pyproject) {
	text, _ := textfile.Read(filepath.Join(p.folder, "pyproject.toml"))
	_ = toml.Unmarshal([]byte(text), &file)
	return file
}

// groups returns the value for install.Target.Groups.
func (f pyproject) groups() map[string][]string {
	places := map[string][]string{}
	add := func(place string, requirements ...string) {
		for _, text := range requirements {
			if parsed, _ := pep508.Read(text); !slices.Contains(places[parsed.Name], place) {
				places[parsed.Name] = append(places[parsed.Name], place)
			}
		}
	}
	add("", slices.AppendSeq(f.Project.Dependencies, maps.Keys(f.Tool.Poetry.Dependencies))...)
	add("--dev", f.Tool.UV.Dev...)
	add("--group=dev", slices.Collect(maps.Keys(f.Tool.Poetry.Dev))...)
	for name, requirements := range f.Project.Optional {
		add("--optional="+name, requirements...)
	}
	for name, items := range f.Groups {
		for _, item := range items {
			if text, isRequirement := item.(string); isRequirement {
				add("--group="+name, text)
			}
		}
	}
	for name, group := range f.Tool.Poetry.Group {
		add("--group="+name, slices.Collect(maps.Keys(group.Dependencies))...)
	}
	return places
}
