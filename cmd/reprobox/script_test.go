package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"reprobox": main}) }

// Each script in testdata runs in a folder with bug.tgz, a format 1 bundle. `exits N ARGS...` runs reprobox and checks its exit code.
func TestScripts(t *testing.T) {
	bundle, err := os.ReadFile("../../tests/format1/exception.reprobox.tar.gz")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPROBOX_HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("REPROBOX_CACHE", filepath.Join(env.WorkDir, "cache"))
			return os.WriteFile(filepath.Join(env.WorkDir, "bug.tgz"), bundle, 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec("reprobox", args[1:]...)
	if exited, is := errors.AsType[*exec.ExitError](err); is {
		code = exited.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("it exits with %d", code)
	}
}
