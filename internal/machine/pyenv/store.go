package pyenv

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
)

// store holds the files that one base interpreter has generated for all of its environments. That interpreter runs in
// the sandbox and without the site module, so no code from a package or a bundle can affect them, not even a .pth file.
//
// A bytecode file is named by the SHA-256 of its source. The same hash is appended to its content, where Python
// ignores it. This reveals a file that was truncated, or compiled from different bytes than were hashed.
type store struct {
	dir  string
	base *Interpreter
}

func (m *Manager) stores() string { return filepath.Join(m.cache, "made") }

func (e *Env) store() store {
	name := fmt.Sprintf("%s-%.8x", e.base.Version, sha256.Sum256([]byte(e.base.Executable)))
	return store{dir: filepath.Join(e.manager.stores(), name), base: e.base}
}

// place returns the launch settings for the base interpreter. The policy lists what else it may read and write.
func (s store) place(policy sandbox.Policy) launch.Place {
	policy.ReadOnly = append(s.base.ownFolders(), policy.ReadOnly...)
	return launch.Place{
		Python: s.base.Executable, Flags: []string{"-I", "-S"}, Env: []string{"SYSTEMROOT=" + os.Getenv("SYSTEMROOT")},
		Timeout: 5 * time.Minute, Sandbox: &policy,
	}
}

func (s store) bytecode() string { return filepath.Join(s.dir, "bytecode") }

// link gives modules the bytecode that the store has, and returns those for which it has none.
func (s store) link(modules []module) (missing []module) {
	for _, each := range modules {
		stored := filepath.Join(s.bytecode(), each.digest)
		if !isComplete(stored) || linkFile(stored, each.bytecode) != nil {
			missing = append(missing, each)
		}
	}
	return missing
}

// linkFile makes a hard link. It copies instead if the file system has no hard links, if the file has
// too many, or if the destination was emptied by dropTruncated.
func linkFile(from, to string) error {
	err := os.Link(from, to)
	if errors.Is(err, os.ErrNotExist) {
		_ = os.Mkdir(filepath.Dir(to), 0o755)
		err = os.Link(from, to)
	}
	if err == nil || hasContent(to) {
		return nil
	}
	return atomicfile.Write(to, 0o644, func(w io.Writer) error { return copyFile(w, from) })
}

func hasContent(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.Size() > 0
}

// isComplete reports whether a bytecode file is a regular file whose content ends in the hash that it is named by.
func isComplete(name string) bool {
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	end := make([]byte, sha256.Size)
	_, err = file.ReadAt(end, info.Size()-sha256.Size)
	return err == nil && hex.EncodeToString(end) == filepath.Base(name)
}

// compile adds the bytecode of modules that are below a folder, and returns its size. The caller holds the store's lock.
func (s store) compile(ctx context.Context, mechanism sandbox.Mechanism, folder string, modules []module) (uint64, error) {
	// The compiler reads untrusted source, so it must not be able to write to the store or the environment.
	scratch := filepath.Join(s.dir, "compiling")
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o755), os.MkdirAll(s.bytecode(), 0o755)); err != nil {
		return 0, cacheError(err)
	}
	defer os.RemoveAll(scratch)
	files := map[string]string{}
	for _, each := range modules {
		files[filepath.Join(scratch, each.digest)] = each.source
	}
	place := s.place(sandbox.Policy{Mechanism: mechanism, ReadOnly: []string{folder}, Writable: scratch})
	err := launch.Tool(ctx, place, "compile_files", files, new(any))
	size := sizeOf(scratch)
	for made := range files {
		if isComplete(made) {
			_ = os.Rename(made, filepath.Join(s.bytecode(), filepath.Base(made)))
		}
	}
	if errors.As(err, new(*launch.ToolError)) {
		err = nil // Python compiles what is left as it imports it
	}
	return size, err
}

// dropTruncated removes truncated bytecode. It empties each file first, which also empties its hard links in
// every environment. Python ignores an empty bytecode file.
func (s store) dropTruncated() {
	entries, _ := os.ReadDir(s.bytecode())
	for _, entry := range entries {
		if name := filepath.Join(s.bytecode(), entry.Name()); !isComplete(name) {
			_ = os.Truncate(name, 0)
			_ = os.Remove(name)
		}
	}
}
