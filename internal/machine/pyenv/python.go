package pyenv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"

	"github.com/reprobox/reprobox/internal/base/hint"
)

// Interpreter is a Python that has been seen to start.
type Interpreter struct {
	Executable string
	Version    string
	// FreeThreaded means that it is built without the GIL.
	FreeThreaded bool
	// CacheTag is the tag in the names of its bytecode files.
	CacheTag string
	// Libc is empty unless it is glibc.
	Libc string
	// Path is its sys.path, without the working folder.
	Path []string
	// Site is where it installs packages. UserSite is its user site-packages folder, or "" if that is disabled.
	Site, UserSite, UserBase string
	// Prefixes are its environment's folder and its installation's.
	Prefixes []string
	// Platform is uv's platform name, set only for a Python in an image. uv never starts such a Python.
	Platform string `json:"-"`
}

// Series returns the minor version as it appears in the interpreter's file and folder names, such as 3.14 or 3.14t.
func (i *Interpreter) Series() string {
	if i.FreeThreaded {
		return Minor(i.Version) + FreeThreaded
	}
	return Minor(i.Version)
}

// flags tell uv which wheels fit the interpreter.
func (i *Interpreter) flags() []string {
	if i.Platform != "" {
		return []string{"--python-version", i.Version, "--python-platform", i.Platform}
	}
	return []string{"--python", i.Executable}
}

// Folders returns what the interpreter reads as it starts and imports. A prefix may be a project's
// folder or ~/.local, so only its parts are listed.
func (i *Interpreter) Folders() []string {
	folders := slices.Clone(i.Path)
	for _, prefix := range i.Prefixes {
		for _, part := range []string{"bin", "lib", "lib64", "include", "ssl", "pyvenv.cfg", "conda-meta", "share", "etc"} {
			if filepath.Base(prefix) != ".local" || part != "share" {
				folders = append(folders, filepath.Join(prefix, part))
			}
		}
	}
	for link, hops := i.Executable, 0; link != "" && hops < 16; hops++ {
		folder := filepath.Dir(link)
		folders = append(folders, folder)
		link, _ = os.Readlink(link) // "" once it is not a symlink
		if link != "" && !filepath.IsAbs(link) {
			link = filepath.Join(folder, link)
		}
	}
	return folders
}

// ownFolders is Folders for the installation alone, without the packages or the environment that it was found with.
func (i *Interpreter) ownFolders() []string {
	base := Interpreter{Executable: i.Executable, Prefixes: i.Prefixes[len(i.Prefixes)-1:]}
	return base.Folders()
}

// ErrNoPython means that no interpreter of the wanted version is installed or can be fetched. A download that fails is another error.
var ErrNoPython = errors.New("no such Python")

const oldestPython = "3.8"

const describeScript = `import sys
del sys.path[0]
import json, os, site, sysconfig
try: libc = os.confstr("CS_GNU_LIBC_VERSION")
except Exception: libc = ""
print(json.dumps({"Executable": sys.executable, "Version": "%d.%d.%d" % sys.version_info[:3], "Path": sys.path, "Libc": libc,
    "Site": sysconfig.get_path("purelib"), "UserSite": site.ENABLE_USER_SITE and site.getusersitepackages() or "",
    "FreeThreaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    "CacheTag": sys.implementation.cache_tag, "UserBase": site.getuserbase(), "Prefixes": [sys.prefix, sys.base_prefix]}))`

// FreeThreaded is the version suffix of the build without the GIL, as in 3.14t.
const FreeThreaded = "t"

var versionRequest = regexp.MustCompile(`^\d+\.\d+(\.\d+)?t?$`)

// Minor returns the X.Y of a version.
func Minor(full string) string {
	parts := strings.SplitN(strings.TrimSuffix(full, FreeThreaded), ".", 3)
	return strings.Join(parts[:min(2, len(parts))], ".")
}

// IsVersion reports whether a --python value is a version, rather than an executable.
func IsVersion(request string) bool { return versionRequest.MatchString(request) }

// DefaultPython returns the Python that the user's shell would start.
func DefaultPython() (string, error) {
	for _, name := range []string{"python", "python3"} {
		// If python is Python 2, python3 is in the same folder.
		if path, err := exec.LookPath(name); err == nil {
			if three, err := exec.LookPath(filepath.Join(filepath.Dir(path), "python3")); err == nil {
				return three, nil
			}
			return path, nil
		}
	}
	return "", hint.Add(errors.New("there is no python on PATH"), "choose an interpreter with --python")
}

// Describe starts an interpreter, given by its path or by its environment's folder, and returns its description.
func Describe(ctx context.Context, program string) (*Interpreter, error) {
	if info, err := os.Stat(program); err == nil && info.IsDir() {
		program = pythonIn(program)
	}
	// Python 3.8 keeps ".." in its paths, and such a path may not resolve in the sandbox.
	if absolute, err := filepath.Abs(program); err == nil && strings.Contains(program, "..") {
		program = absolute
	}
	out, err := exec.CommandContext(ctx, program, "-c", describeScript).Output()
	if err != nil {
		return nil, fmt.Errorf("starting Python %s: %w", program, err)
	}
	return readDescription(program, string(out))
}

func readDescription(program, out string) (*Interpreter, error) {
	python := &Interpreter{}
	if json.Unmarshal([]byte(lastLine(out)), python) != nil || python.Executable == "" {
		return nil, fmt.Errorf("%s is not a Python interpreter", program)
	}
	if compareVersions(python.Version, oldestPython) < 0 {
		return nil, fmt.Errorf("%s is Python %s, and reprobox needs %s or later", program, python.Version, oldestPython)
	}
	return python, nil
}

// FindPython returns the interpreter for a --python value: an executable, a version, or "" for the user's default.
// A version is looked up on PATH and among the Pythons of pyenv, conda and uv, and is otherwise downloaded by uv.
func (m *Manager) FindPython(ctx context.Context, request string) (*Interpreter, error) {
	return m.find(ctx, request, Describe, &m.pythons)
}

// describer is Describe or Manager.describeBase.
type describer func(ctx context.Context, program string) (*Interpreter, error)

func (m *Manager) find(ctx context.Context, request string, describe describer, found *sync.Map) (python *Interpreter, err error) {
	if python, ok := found.Load(request); ok {
		return python.(*Interpreter), nil
	}
	switch {
	case IsVersion(request):
		python, err = m.findVersion(ctx, request, describe)
	case request == "":
		python, err = describeDefault(ctx)
	default:
		python, err = describe(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	m.anyPython.Store(python.Executable)
	found.Store(request, python)
	return python, nil
}

func describeDefault(ctx context.Context) (*Interpreter, error) {
	program, err := DefaultPython()
	if err != nil {
		return nil, err
	}
	return Describe(ctx, program)
}

// PythonFor returns the base interpreter for a --python value or, if that is empty, for the bundle's
// version. The bundle's value is only ever treated as a version, never as an executable.
func (m *Manager) PythonFor(ctx context.Context, request, captured string) (*Interpreter, error) {
	if request == "" {
		request = Minor(captured)
		if !IsVersion(request) {
			return nil, hint.Add(fmt.Errorf("the bundle's Python, %q, is not a version", captured), "choose a version with --python")
		}
	}
	return m.find(ctx, request, m.describeBase, &m.bases)
}

func (m *Manager) findVersion(ctx context.Context, wanted string, describe describer) (*Interpreter, error) {
	number, freeThreaded := strings.CutSuffix(wanted, FreeThreaded)
	if compareVersions(number, oldestPython) < 0 {
		return nil, fmt.Errorf("%w: reprobox needs Python %s or later, not %s", ErrNoPython, oldestPython, wanted)
	}
	try := func(program string) *Interpreter {
		if python, err := describe(ctx, program); err == nil && strings.HasPrefix(python.Version+".", number+".") && python.FreeThreaded == freeThreaded {
			return python
		}
		return nil
	}
	// A free-threaded installation also has an executable without the t suffix.
	for _, candidate := range slices.Concat(installedPythons(Minor(wanted)), installedPythons(Minor(wanted)+FreeThreaded)) {
		if python := try(candidate); python != nil {
			return python, nil
		}
	}
	if _, err := m.Sources(ctx); err != nil {
		return nil, err
	}
	find := func() *Interpreter {
		found, _ := m.uv(ctx, "", "python", "find", "--no-project", "--no-python-downloads", wanted)
		if python := try(strings.TrimSpace(found)); python != nil {
			return python
		}
		found, _ = m.uv(ctx, "", "python", "find", "--no-project", "--no-python-downloads", "--managed-python", wanted)
		return try(strings.TrimSpace(found))
	}
	if python := find(); python != nil {
		return python, nil
	}
	m.progress("fetching Python " + wanted)
	_, err := m.uv(ctx, "", "python", "install", "--no-bin", "--no-registry", wanted)
	if python := find(); python != nil {
		return python, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	inConda := "python=" + number
	if freeThreaded {
		inConda = "python-freethreading=" + number
	}
	cause := fmt.Sprintf("Python %s is not installed, and uv could not download it (%v)", wanted, err)
	advice := fmt.Sprintf("install Python %[1]s (`pyenv install %[1]s` or `conda create -n py%[1]s %[2]s`), or choose another with --python", wanted, inConda)
	if err != nil && !noDownload.MatchString(err.Error()) {
		return nil, hint.Add(errors.New(downloadFailed+": "+cause), "try again, or %s", advice)
	}
	missing := hint.Add(fmt.Errorf("%w: %s", ErrNoPython, cause), "%s", advice)
	if err != nil && strings.Contains(err.Error(), "No download found") {
		missing = hint.Add(missing, "run `pip install --upgrade uv`, since a newer uv knows more Python versions")
	}
	return nil, missing
}

const downloadFailed = "the download of Python failed"

// DownloadFailed reports whether an error is a failed download of Python. It matches on text, because
// the error may come from a remote machine.
func DownloadFailed(err error) bool { return strings.Contains(err.Error(), downloadFailed) }

// noDownload matches uv's messages for a Python that it does not know or is not allowed to download. A retry would not help with these.
var noDownload = regexp.MustCompile(`No download found|downloads are not allowed|Invalid version request|not a valid Python download`)

// compareVersions sorts invalid versions before valid ones.
func compareVersions(a, b string) int {
	parse := func(text string) *version.Version {
		parsed, err := version.NewVersion(text)
		if err != nil {
			return version.Must(version.NewVersion("0"))
		}
		return parsed
	}
	return parse(a).Compare(parse(b))
}
