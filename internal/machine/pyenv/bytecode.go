package pyenv

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
)

// A run cannot write bytecode, and must not: the next run would trust it. So a run only leaves a
// list of the modules that it imported, and the next one has the compiler go through that first.
// Compiling a whole framework would take longer than a bisection's runs in it.
const uncompiledList = "reprobox-uncompiled.json"

// Imported notes which of a run's modules are the environment's and have no bytecode yet.
func (e *Env) Imported(modules map[string]string) {
	suffix := ".cpython-" + strings.ReplaceAll(Minor(e.base.Version), ".", "") + ".pyc"
	var files []string
	for _, file := range modules {
		stem, isSource := strings.CutSuffix(filepath.Base(file), ".py")
		if _, inside := dirs.Within(e.Dir, file); inside && isSource {
			if _, err := os.Stat(filepath.Join(filepath.Dir(file), "__pycache__", stem+suffix)); err != nil {
				files = append(files, filepath.Clean(file))
			}
		}
	}
	if len(files) > 0 {
		slices.Sort(files)
		data, _ := json.Marshal(files)
		_ = atomicfile.WriteBytes(filepath.Join(e.Dir, uncompiledList), 0o644, data) // it only saves time
	}
}

// Compile writes the bytecode that earlier runs lacked. The base interpreter does it, isolated
// and without site, so no code of the packages runs, their .pth files included.
func (e *Env) Compile(ctx context.Context, mechanism sandbox.Mechanism) error {
	files, claimed := e.claimUncompiled()
	if !claimed {
		return nil
	}
	err := launch.Tool(ctx, launch.Place{
		Python: e.base.Executable, Flags: []string{"-I", "-S"}, Env: []string{"SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}, Timeout: 5 * time.Minute,
		Sandbox: &sandbox.Policy{Mechanism: mechanism, ReadOnly: e.Folders(), Writable: e.Dir},
	}, "compile_files", files, new(any))
	if errors.As(err, new(*launch.ToolError)) {
		return nil // Python compiles what is left as it imports it
	}
	return err
}

// claimUncompiled takes the list of files to compile. Of several processes, the one that removes it has it.
func (e *Env) claimUncompiled() (files []string, claimed bool) {
	list := filepath.Join(e.Dir, uncompiledList)
	data, err := os.ReadFile(list)
	if err != nil || json.Unmarshal(data, &files) != nil {
		return nil, false
	}
	return files, os.Remove(list) == nil
}
