package compare

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reprobox/reprobox/internal/app/apptest"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/schemas"
)

// commit writes some files, given as names and texts, and commits the working folder.
func commit(t *testing.T, files ...string) {
	t.Helper()
	for ; len(files) > 0; files = files[2:] {
		apptest.WriteFile(t, files[0], files[1])
	}
	for _, args := range []string{"init --quiet", "add --all", "-c user.name=a -c user.email=a@example.org commit --quiet --message=change"} {
		cmd := exec.Command("git", strings.Fields(args)...)
		cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatal(err, string(out))
		}
	}
}

func lock(version string) string {
	return fmt.Sprintf("[[package]]\nname = \"toy\"\nversion = %q\n", version)
}

func with(version string) schemas.LastGood {
	return schemas.LastGood{Packages: map[string]string{"toy": version}, Fingerprint: schemas.Fingerprint{Python: schemas.Python{Version: "3.12.0"}}}
}

func TestARevisionMeansItsLockFile(t *testing.T) {
	apptest.NewUser(t)
	expect := func(name, want string) {
		t.Helper()
		env, err := Reader{}.Read(t.Context(), name, freeze.Counterpart{LastGood: with("2.0")}, nil)
		got := fmt.Sprint(err)
		if err == nil {
			got = "toy " + env.Packages["toy"]
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	expect("git:HEAD", "not in a readable git repository")
	fromPowerShell, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String("toy==1.1\r\n")
	commit(t, "app/main.py", "")
	commit(t, "requirements.txt", "-r pins/base.txt\n", "pins/base.txt", fromPowerShell)
	commit(t, "uv.lock", lock("1.2"), "pins/base.txt", "toy==1.3\n", "app/bad.txt", "toy==1.0\ntoy=>1\n", "app/out.txt", "-r ../../x\n")
	commit(t, "app/poetry.lock", lock("1.4"))
	t.Chdir("app")
	for name, want := range map[string]string{
		"git:HEAD":                    "toy 1.4",
		"git:HEAD~1":                  "toy 1.2",
		"git:HEAD~2":                  "toy 1.1",
		"git:HEAD@{2099-01-01 10:00}": "toy 1.4",
		"git:HEAD:requirements.txt":   "toy 1.3",
		"git:HEAD:../pins/base.txt":   "toy 1.3",
		"git:HEAD:poetry.lock":        "toy 1.4",
		"git:HEAD~3":                  "has no lock file in this folder or above it",
		"git:HEAD~4":                  `no revision "HEAD~4"`,
		"git:--output=written":        `no revision "--output=written"`,
		"git:^HEAD":                   `no revision "^HEAD"`,
		"git:HEAD:pins":               "has no file pins",
		"git:HEAD:bad.txt":            `bad.txt:2: "toy=>1"`,
		"git:HEAD:out.txt":            "outside the repository",
		"git:":                        "neither git:REVISION nor",
	} {
		expect(name, want)
	}
	if os.Symlink("../requirements.txt", "link.txt") == nil { // Windows may not allow it
		t.Chdir("..")
		commit(t)
		expect("git:HEAD:app/link.txt", "toy 1.3")
	}
}

func TestLastCommitted(t *testing.T) {
	apptest.NewUser(t)
	expect := func(now, want, file string) {
		t.Helper()
		env, name, err := Reader{}.LastCommitted(t.Context(), "app", with(now))
		if err != nil || (env == nil) != (want == "") || !strings.HasSuffix(name, file) {
			t.Fatalf("with %s: got %v, %q, %v", now, env, name, err)
		}
		if env == nil {
			return
		}
		again, err := Reader{}.Read(t.Context(), name, freeze.Counterpart{LastGood: with(now)}, nil)
		if err != nil || env.Packages["toy"] != want || again.Packages["toy"] != want {
			t.Errorf("with %s: got %v, and from %s %v, %v", now, env, name, again, err)
		}
	}
	apptest.WriteFile(t, "app/main.py", "")
	expect("2.0", "", "")
	commit(t)
	expect("2.0", "", "")
	commit(t, "requirements.txt", "-r base.txt\n", "base.txt", "toy==1.0\n")
	expect("1.0", "", "")
	commit(t, "base.txt", "toy==1.5\n")
	expect("1.5", "1.0", ":requirements.txt")
	commit(t, "uv.lock", lock("2.0")+"<<<<<<< HEAD\n")
	commit(t, "uv.lock", lock("2.0"))
	commit(t, "app/main.py", "import toy\n")
	expect("3.0", "2.0", ":uv.lock")
	expect("2.0+cpu", "1.5", ":requirements.txt")
	t.Setenv("PATH", "")
	expect("3.0", "", "")
}
