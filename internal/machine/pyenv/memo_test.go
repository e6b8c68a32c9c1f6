package pyenv

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestTheSourcesKeyCoversEverySetting(t *testing.T) {
	folder, m := t.TempDir(), newManager(t)
	writeFiles(t, folder, map[string]string{"uv": "", "project/work/notes": ""})
	t.Chdir(filepath.Join(folder, "project", "work"))
	for name, value := range map[string]string{"XDG_CONFIG_HOME": "user", "XDG_CONFIG_DIRS": "system", "PIP_CONFIG_FILE": "pip.conf"} {
		t.Setenv(name, filepath.Join(folder, value))
	}
	t.Setenv("PIP_EXTRA_INDEX_URL", "")
	last := m.sourcesKey(filepath.Join(folder, "uv"))
	changed := func() bool {
		before := last
		last = m.sourcesKey(filepath.Join(folder, "uv"))
		return last != before
	}
	for _, name := range []string{"uv", "project/pyproject.toml", "project/uv.toml", "user/uv/uv.toml", "system/uv/uv.toml", "pip.conf"} {
		text := map[string]string{".toml": "find-links = ['" + name + "']", ".conf": "[global]\nextra-index-url = other"}[filepath.Ext(name)]
		if filepath.Base(name) == "pyproject.toml" {
			text = "[tool.uv]\n" + text
		}
		writeFiles(t, folder, map[string]string{name: text + "\n"})
		if !changed() {
			t.Errorf("%s does not change the key", name)
		}
	}
	for _, name := range []string{"UV_INDEX", "PIP_INDEX_URL"} {
		t.Setenv(name, "another")
		if !changed() {
			t.Errorf("%s does not change the key", name)
		}
	}
	t.Setenv("OLDPWD", folder)
	if changed() {
		t.Error("an unrelated variable changes the key")
	}
}

func TestAPythonIsStartedOnceUnlessItIsAShim(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the Pythons here are shell scripts")
	}
	m, program := newManager(t), filepath.Join(t.TempDir(), "python")
	starts := func(executable, version string) int {
		script := "#!/bin/sh\necho >> \"$0.log\"\necho '{\"Executable\": \"" + executable + "\", \"Version\": \"" + version + "\"}'\n"
		must(t, os.WriteFile(program, []byte(script), 0o755))
		must(t, os.WriteFile(program+".log", nil, 0o644))
		for range 2 {
			if python, err := m.describeBase(t.Context(), program); err != nil || python.Version != version {
				t.Fatalf("got %v, %v, want Python %s", python, err, version)
			}
		}
		log, _ := os.ReadFile(program + ".log")
		return strings.Count(string(log), "\n")
	}
	if first, upgraded, shim := starts(program, "3.11.9"), starts(program, "3.11.10"), starts("/elsewhere", "3.12.0"); first != 1 || upgraded != 1 || shim != 2 {
		t.Errorf("started %d, %d and %d times, want 1, 1 and 2", first, upgraded, shim)
	}
}
