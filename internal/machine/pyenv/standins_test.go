package pyenv

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
)

func TestStandInsAreMadeOnceAndCopied(t *testing.T) {
	m, python := newManager(t), somePython(t)
	mechanism, err := sandbox.Best()
	must(t, err)
	layOut := func(python *Interpreter, recipe string) (root string, copied bool) {
		root = t.TempDir()
		writeFiles(t, root, map[string]string{"data/real": "real"})
		run := launch.Place{Sandbox: &sandbox.Policy{Mechanism: mechanism, Writable: t.TempDir()}}
		copied, err := newEnv(t, m, python, "env", nil).CopyStandIns(t.Context(), run, root, []StandIn{{Path: "data", Recipe: []byte(recipe)}})
		must(t, err)
		return root, copied
	}
	const broken = `{"format": "broken", "empty": false}`
	const folder = `{"format": "folder", "groups": [], "named": [["made", ` + broken + `], ["real", ` + broken + `]]}`
	// Starting this interpreter would panic, because it has no prefixes.
	unstartable := &Interpreter{Executable: python.Executable, Version: python.Version}
	for _, python := range []*Interpreter{python, unstartable} {
		root, copied := layOut(python, folder)
		for name, want := range map[string]string{"made": "not an image", "real": "real"} {
			if got, _ := os.ReadFile(filepath.Join(root, "data", name)); !copied || string(got) != want {
				t.Errorf("%s holds %q, want %q", name, got, want)
			}
		}
		writeFiles(t, root, map[string]string{"data/made": "a run's own"})
		if _, copied := layOut(python, `{"format": "npy"}`); copied {
			t.Error("a synthetic file that needs a package came from the store")
		}
	}
}
