package launch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/python"
)

// RunnerHash names the version of the embedded Python package.
var RunnerHash = sync.OnceValue(func() string {
	hash := sha256.New()
	_ = fs.WalkDir(python.Files, ".", func(name string, _ fs.DirEntry, _ error) error {
		data, _ := python.Files.ReadFile(name) // a folder has no content
		fmt.Fprintf(hash, "%s\x00%s\x00", name, data)
		return nil
	})
	return fmt.Sprintf("%.8x", hash.Sum(nil))
})

// runnerScript returns the path of this binary's runner. It lives in the cache, under its own hash.
func runnerScript() (string, error) {
	cache, err := dirs.Cache()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "runner", RunnerHash())
	script := filepath.Join(dir, "run.py")
	if _, err := os.Stat(script); err != nil {
		err = unpack(dir)
		if _, statErr := os.Stat(script); statErr != nil { // another process may have unpacked it first
			return "", hint.Add(fmt.Errorf("unpacking the runner: %w", err), "set REPROBOX_CACHE to move the cache")
		}
	}
	return script, nil
}

// TruncatedBytecode matches Python's errors for a .pyc file that was truncated, as by a full disk.
var TruncatedBytecode = regexp.MustCompile(`marshal data too short|bad marshal data|EOF read where (object|not) expected`)

// checkRunner returns an error if the runner was deleted during a run, or is damaged. The next run unpacks it again.
func checkRunner(runner string, result *Result) error {
	dir := filepath.Dir(runner)
	_, err := os.Stat(runner)
	if err == nil && result.Exit.Code != 0 && strings.Contains(result.Stderr, dir) && TruncatedBytecode.MatchString(result.Stderr) {
		err = errors.Join(errors.New("some of its bytecode is truncated"), os.RemoveAll(dir))
	}
	if err != nil {
		return hint.Add(fmt.Errorf("the run is invalid, because the cached runner was deleted or damaged: %w", err), "try again; the next run unpacks the runner again")
	}
	return nil
}

// Prepare unpacks and compiles the runner in advance, so that the first sandboxed run on an interpreter need not wait.
func Prepare(ctx context.Context, interpreter string) {
	if runner, err := runnerScript(); err == nil { // the run reports any error
		compile(ctx, interpreter, runner)
	}
}

// compiling prevents concurrent runs from repeating the same work.
var compiling sync.Mutex

// compile writes the runner's bytecode once for each interpreter, since a sandboxed run cannot. A failure only makes runs slower.
func compile(ctx context.Context, interpreter, runner string) {
	dir := filepath.Dir(runner)
	base, err := filepath.EvalSymlinks(interpreter)
	if err != nil {
		return
	}
	marker := filepath.Join(dir, fmt.Sprintf("compiled-%.8x", sha256.Sum256([]byte(base))))
	compiling.Lock()
	defer compiling.Unlock()
	if _, err := os.Stat(marker); err == nil {
		return
	}
	// With -I -S, the interpreter runs no code from its environment.
	if err := exec.CommandContext(ctx, base, "-I", "-S", "-m", "compileall", "-q", dir).Run(); err == nil {
		_ = os.WriteFile(marker, nil, 0o644)
	}
}

func unpack(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	sibling, err := os.MkdirTemp(filepath.Dir(dir), ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(sibling)
	if err := os.CopyFS(sibling, python.Files); err != nil {
		return err
	}
	return os.Rename(sibling, dir)
}
