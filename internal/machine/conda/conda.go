// Package conda reads conda environments, and uses micromamba to solve and create them from the user's
// own channels. No package's install scripts are run.
package conda

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
)

// Record is a package, as a channel or an environment describes it.
type Record struct {
	Name, Version, Build string
	Channel, URL, MD5    string
	Depends              []string
	// Timestamp is in seconds or in milliseconds since 1970, or zero.
	Timestamp, Size int64
	// Files lists the files of an installed package, relative to its environment.
	Files []string `json:",omitempty"`
}

// Requires returns the names of the packages that it depends on.
func (r Record) Requires() (names []string) {
	for _, each := range r.Depends {
		name, _, _ := strings.Cut(each, " ")
		names = append(names, name)
	}
	return names
}

// Explicit returns the URL and hash that identify the package regardless of the configured channels.
func (r Record) Explicit() string { return strings.TrimSuffix(r.URL+"#"+r.MD5, "#") }

// Installed returns the packages of an environment, sorted by name. It returns none if the folder is not a conda environment.
func Installed(prefix string) (records []Record) {
	folder := filepath.Join(prefix, "conda-meta")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		var record Record
		if data, err := os.ReadFile(filepath.Join(folder, entry.Name())); err == nil && json.Unmarshal(data, &record) == nil && record.Name != "" {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.Name, b.Name) })
	return records
}

var plainPackage = regexp.MustCompile(`^\w[\w.-]* [\w.+!]+ [\w.+]+$`)

// IsSafeSpec reports whether an untrusted name, version and build are safe to use in a spec: they cannot inject a channel or an option.
func IsSafeSpec(name, version, build string) bool {
	return plainPackage.MatchString(name + " " + version + " " + build)
}

// Python returns the spec for a minor version, which may end in t for the free-threaded build.
func Python(series string) string {
	if minor, freeThreaded := strings.CutSuffix(series, "t"); freeThreaded {
		return "python=" + minor + "=*_cp" + strings.ReplaceAll(series, ".", "")
	}
	return "python=" + series
}

// Micromamba runs micromamba. It holds the binary's path, its download folder, and the content of its only settings file.
type Micromamba struct{ Path, Cache, Settings string }

// New reads the user's settings.
func New(ctx context.Context, path, cache string) (Micromamba, error) {
	text, err := settings(ctx, path)
	return Micromamba{Path: path, Cache: cache, Settings: string(text)}, err
}

// oldestMicromamba is the first version that can skip packages' link scripts, which would run outside the sandbox.
const oldestMicromamba = "2.9"

// ErrNoMicromamba means that conda environments cannot be made on this machine.
var ErrNoMicromamba = errors.New("micromamba is not installed")

// Find returns the path of a micromamba that is new enough.
var Find = sync.OnceValues(find)

func find() (string, error) {
	if runtime.GOOS == "windows" {
		return "", errors.New("reprobox cannot create conda environments on Windows")
	}
	path, err := exec.LookPath(cmp.Or(os.Getenv("REPROBOX_MICROMAMBA"), "micromamba"))
	if own := os.Getenv("MAMBA_EXE"); err != nil && filepath.Base(own) == "micromamba" { // micromamba may be a shell function that is not on PATH
		path, err = exec.LookPath(own)
	}
	if err != nil {
		return "", ErrNoMicromamba
	}
	out, err := exec.Command(path, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("%s does not start: %w", path, err)
	}
	if version := strings.TrimSpace(string(out)); pep440.Compare(version, oldestMicromamba) < 0 {
		return "", fmt.Errorf("reprobox needs micromamba %s or later, but this machine has %s (`micromamba self-update` upgrades it)", oldestMicromamba, version)
	}
	return path, nil
}

// Conflict means that the channels are reachable, but no set of packages satisfies the specs. Its text is the solver's explanation.
type Conflict string

func (c Conflict) Error() string { return string(c) }

// output is micromamba's JSON output.
type output struct {
	Actions  struct{ Link []Record }
	Result   struct{ Pkgs []Record }
	Problems []string                   `json:"solver_problems"`
	Log      []struct{ Message string } `json:"log_history"`
}

var treeMarks = regexp.MustCompile(`[├└│─]|Could not solve for environment specs|The following packages? (are incompatible|could not be installed)`)

func (m Micromamba) run(ctx context.Context, env []string, args ...string) (*output, error) {
	// The file may hold passwords, so it is not kept in the cache.
	file, err := os.CreateTemp("", "reprobox-conda-*.yml")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(m.Settings)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, m.Path, append(slices.Clone(args), "--json", "--rc-file", file.Name())...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Env = slices.Concat(m.environment(), []string{"CONDA_PKGS_DIRS=" + m.Cache}, env)
	runErr := cmd.Run()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	result := &output{}
	if err := json.Unmarshal(stdout.Bytes(), result); err == nil && runErr == nil {
		return result, nil
	}
	message := stderr.String()
	for _, line := range result.Log {
		if !strings.HasPrefix(line.Message, "Retrying") {
			message += " " + line.Message
		}
	}
	message = strings.Join(strings.Fields(treeMarks.ReplaceAllString(message, "")), " ")
	if len(result.Problems) > 0 {
		return nil, Conflict(message)
	}
	return nil, fmt.Errorf("micromamba %s: %w: %.500s", args[0], cmp.Or(runErr, errors.New("its output is not valid JSON")), message)
}

// Search returns every build of some packages for this machine.
func (m Micromamba) Search(ctx context.Context, names []string) ([]Record, error) {
	result, err := m.run(ctx, nil, append([]string{"search"}, names...)...)
	if err != nil {
		return nil, err
	}
	return result.Result.Pkgs, nil
}

// Solve resolves specs to packages. A pin constrains a package's version, but does not cause it to be installed.
func (m Micromamba) Solve(ctx context.Context, specs, pins []string) ([]Record, error) {
	args := append([]string{"create", "--yes", "--dry-run", "--prefix", filepath.Join(m.Cache, "never-made")}, specs...)
	result, err := m.run(ctx, []string{"MAMBA_PINNED_PACKAGES=" + strings.Join(pins, ",")}, args...)
	if err != nil {
		return nil, err
	}
	return result.Actions.Link, nil
}

// Create makes an environment of exactly the given packages, each in the form that Record.Explicit returns.
func (m Micromamba) Create(ctx context.Context, prefix string, packages []string) error {
	scratch, err := os.MkdirTemp("", "reprobox-conda-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	list := filepath.Join(scratch, "explicit.txt")
	if err := os.WriteFile(list, []byte("@EXPLICIT\n"+strings.Join(packages, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	// Compiling bytecode would start the environment's Python.
	args := []string{"create", "--yes", "--file", list, "--skip-run-link-scripts", "--no-pyc"}
	// micromamba registers each environment in the home folder, where other tools would find it and start its Python. So only the
	// download, which needs the user's credentials, runs with the real home folder. It uses a prefix that micromamba never registers.
	if _, err := m.run(ctx, nil, append(slices.Clone(args), "--download-only", "--prefix", filepath.Join(scratch, "skeleton_"))...); err != nil {
		return err
	}
	if _, err := m.run(ctx, []string{"HOME=" + scratch}, append(args, "--offline", "--prefix", prefix)...); err != nil {
		return err
	}
	return removeOutwardLinks(prefix)
}

// removeOutwardLinks removes symlinks that are dangling or point outside the environment, so that later writes cannot escape it.
func removeOutwardLinks(prefix string) error {
	root, err := os.OpenRoot(prefix)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		if _, err := root.Stat(name); err != nil {
			return root.Remove(name)
		}
		return nil
	})
}
