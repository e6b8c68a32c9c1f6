package setup

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reprobox/reprobox/internal/app/apptest"
)

func TestInstall(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("there is no python3")
	}
	apptest.NewUser(t)
	ipython, env := t.TempDir(), t.TempDir()
	t.Setenv("IPYTHONDIR", ipython)
	if out, err := exec.Command(python, "-m", "venv", "--without-pip", env).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for step, c := range []struct {
		options      Options
		works        bool
		startupFiles int
	}{
		{options: Options{Python: "./no-such-python", Autoload: AddAutoload}},
		{options: Options{Python: env}, works: true},
		{options: Options{Python: env, Autoload: AddAutoload}, works: true, startupFiles: 1},
		{options: Options{Python: env}, works: true, startupFiles: 1},
		{options: Options{Python: env, Autoload: RemoveAutoload}, works: true},
	} {
		result, err := Install(t.Context(), c.options)
		if err == nil {
			_, err = os.Stat(filepath.Join(result.Package, "__init__.py"))
		}
		startup, _ := os.ReadDir(filepath.Join(ipython, "profile_default", "startup"))
		if (err == nil) != c.works || len(startup) != c.startupFiles {
			t.Errorf("step %d: got %v and %d start-up files", step, err, len(startup))
		}
	}
}
