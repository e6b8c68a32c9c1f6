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

// A run cannot write bytecode, and must not: the next run would trust it. So it gets the store's.
// Compiling a whole framework would take longer than a bisection's runs in it, so a new environment
// gets what its code seems to import, and each run leaves a list of what it lacked for the next.
//
// The list has paths below site-packages. It is emptied only once they have their bytecode.
const uncompiledList = "reprobox-uncompiled.json"

// module is a source file of an environment's, and the place of its bytecode.
type module struct {
	source, bytecode string
	// digest is the SHA-256 of the source as it was read here. A wheel's RECORD is only a claim.
	digest string
}

// Imported notes which of a run's modules are the environment's, and which of those lacked bytecode. site is where the run found them.
func (e *Env) Imported(site string, modules map[string]string) {
	var lacking []string
	for _, file := range modules {
		name, inside := strings.CutPrefix(filepath.Clean(file), site+string(filepath.Separator))
		if !inside || !strings.HasSuffix(name, ".py") {
			continue
		}
		name = filepath.ToSlash(name)
		e.manager.imported.Store(name, true)
		if _, err := os.Stat(filepath.Join(e.Site(), name)); err == nil && !hasContent(e.bytecodeOf(name)) {
			lacking = append(lacking, name)
		}
	}
	if len(lacking) > 0 {
		e.setUncompiled(lacking)
	}
}

// Compile gives the environment the bytecode that a run is likely to need. code returns the run's own
// source files, and is called only for a new environment.
func (e *Env) Compile(ctx context.Context, mechanism sandbox.Mechanism, code func() []string) error {
	names, isNew := e.uncompiled()
	if !isNew && len(names) == 0 {
		return nil
	}
	site, err := os.OpenRoot(e.Site()) // a run has named the files, and must not lead out of it
	if err != nil {
		return e.Discard(err)
	}
	defer site.Close()
	walk := newImportWalk(site)
	if isNew {
		for _, text := range code() {
			walk.start(text)
		}
		for name := range e.manager.imported.Range {
			names = append(names, name.(string))
		}
	}
	for _, name := range names {
		walk.read(name)
	}
	var modules []module
	for _, name := range slices.Sorted(maps.Keys(walk.digests)) {
		if bytecode := e.bytecodeOf(name); !hasContent(bytecode) {
			modules = append(modules, module{source: filepath.Join(e.Site(), name), bytecode: bytecode, digest: walk.digests[name]})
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
	// The compiler uses every core, so taking turns costs nothing, and the last turn may have done the work.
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

// DiscardBytecode is Discard for an environment whose bytecode is cut short, as others' may then be.
func (e *Env) DiscardBytecode() error {
	e.store().dropCut()
	return e.Discard(errors.New("some of its bytecode is cut short"))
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
