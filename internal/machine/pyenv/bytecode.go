package pyenv

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
)

// A run cannot write bytecode, and must not, because the next run would trust it. So bytecode comes from the store.
// Compiling a whole framework would take longer than a bisection's runs in it. Instead, a new environment gets bytecode
// for what the code appears to import, and each run lists the modules that had none, to be compiled before the next run.
//
// The list holds paths relative to site-packages. It is emptied only after they have been compiled.
const uncompiledList = "reprobox-uncompiled.json"

// module is a source file in an environment, and the path of its bytecode.
type module struct {
	source, bytecode string
	// digest is the SHA-256 of the source as it was read here. The hash in a wheel's RECORD is untrusted.
	digest string
}

// Imported records which of a run's modules belong to the environment, and which of them had no
// bytecode. site is the site-packages path that the run saw.
func (e *Env) Imported(site string, modules map[string]string) {
	var missing []string
	for _, file := range modules {
		name, inside := strings.CutPrefix(filepath.Clean(file), site+string(filepath.Separator))
		if !inside || !strings.HasSuffix(name, ".py") {
			continue
		}
		name = filepath.ToSlash(name)
		e.manager.imported.Store(name, true)
		if _, err := os.Stat(filepath.Join(e.Site(), name)); err == nil && !hasContent(e.bytecodeOf(name)) {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		e.setUncompiled(missing)
	}
}

// Compile gives the environment the bytecode that a run is likely to need. code returns the run's own
// source files, and is called only for a new environment.
func (e *Env) Compile(ctx context.Context, mechanism sandbox.Mechanism, code func() []string) error {
	names, isNew := e.uncompiled()
	if !isNew && len(names) == 0 {
		return nil
	}
	site, err := os.OpenRoot(e.Site()) // the file names come from a run, and must not escape this folder
	if err != nil {
		return e.Discard(err)
	}
	defer site.Close()
	scanner := newImportScanner(site)
	if isNew {
		for _, text := range code() {
			scanner.start(text)
		}
		for name := range e.manager.imported.Range {
			names = append(names, name.(string))
		}
	}
	for _, name := range names {
		scanner.read(name)
	}
	var modules []module
	for _, name := range slices.Sorted(maps.Keys(scanner.digests)) {
		if bytecode := e.bytecodeOf(name); !hasContent(bytecode) {
			modules = append(modules, module{source: filepath.Join(e.Site(), name), bytecode: bytecode, digest: scanner.digests[name]})
		}
	}
	if err := e.supply(ctx, mechanism, modules); err != nil {
		return err
	}
	e.setUncompiled(nil)
	return nil
}

func (e *Env) supply(ctx context.Context, mechanism sandbox.Mechanism, modules []module) error {
	store := e.store()
	if modules = store.link(modules); len(modules) == 0 {
		return nil
	}
	// The compiler uses every core, so waiting for the lock costs nothing, and the previous holder may have done the work.
	unlock, err := lock(ctx, store.dir)
	if err != nil {
		return err
	}
	defer unlock()
	if modules = store.link(modules); len(modules) == 0 {
		return nil
	}
	bytes, err := store.compile(ctx, mechanism, e.Site(), modules)
	e.manager.Grew(2 * bytes) // the environment may have to copy it
	store.link(modules)
	return err
}

// DiscardBytecode is like Discard, for an environment with truncated bytecode. It also removes truncated files from the shared store.
func (e *Env) DiscardBytecode() error {
	e.store().dropTruncated()
	return e.Discard(errors.New("some of its bytecode is truncated"))
}

func (e *Env) bytecodeOf(name string) string {
	folder, file := path.Split(name)
	return filepath.Join(e.Site(), folder, "__pycache__", strings.TrimSuffix(file, "py")+e.base.CacheTag+".pyc")
}

func (e *Env) uncompiled() (names []string, isNew bool) {
	data, err := os.ReadFile(filepath.Join(e.Dir, uncompiledList))
	if err == nil {
		err = json.Unmarshal(data, &names)
	}
	return names, err != nil
}

func (e *Env) setUncompiled(names []string) {
	data, _ := json.Marshal(names)
	_ = atomicfile.WriteBytes(filepath.Join(e.Dir, uncompiledList), 0o644, data) // it only saves time
}
