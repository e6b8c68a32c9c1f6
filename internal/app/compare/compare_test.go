package compare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/app/apptest"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/schemas"
)

func TestDiff(t *testing.T) {
	apptest.NewUser(t)
	apptest.WriteFile(t, "freeze.txt", "toy==1.5\nsix==1.16\n")
	apptest.WriteFile(t, "notes.txt", "hello\n")
	apptest.WriteFile(t, "open.txt", "toy>=1.0\nsix==1.16\n")
	apptest.WriteFile(t, "report.txt", "INSTALLED VERSIONS\nsix : None\npip : 24.0\n")
	apptest.WriteFile(t, "constrained.txt", "-c freeze.txt\ntoy\n")
	apptest.WriteFile(t, Here, "toy==2.0.0\n")
	for _, c := range []struct{ from, to, want string }{
		{Last, apptest.Bug, "[{ toy 1.0 2.0}]"},
		{"freeze.txt", apptest.Bug, "[{ six 1.16 } { toy 1.5 2.0}]"},
		{apptest.Bug, Here, "[]"}, // a file takes precedence over the keyword
		{apptest.Bug, "open.txt", "[{ six  1.16}]"},
		{"report.txt", "freeze.txt", "[{ pip 24.0 } { six  1.16}]"},
		{"constrained.txt", apptest.Bug, "[{ toy 1.5 2.0}]"},
		{Last, "freeze.txt", "the bundle holds no last good environment"},
		{"notes.txt", apptest.Bug, "notes.txt is not a bundle, and it names no package"},
		{apptest.Bug, "absent.txt", "absent.txt"},
	} {
		diff, err := Reader{Open: apptest.Opener(t)}.Diff(t.Context(), c.from, c.to)
		got := fmt.Sprint(diff.Changes)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("from %s to %s: got %q, want %q", c.from, c.to, got, c.want)
		}
	}
}

func TestMarkersAreThoseOfTheFailingMachine(t *testing.T) {
	apptest.NewUser(t)
	apptest.WriteFile(t, "old.txt", "toy==1.0; python_version < '3.9' and platform_machine == 'AMD64' and os_name == 'nt'\ntoy==1.5; os_name != 'nt'\n")
	var failing freeze.Counterpart
	failing.Fingerprint = schemas.Fingerprint{OS: schemas.OS{Family: "windows", Arch: "amd64"}, Python: schemas.Python{Version: "3.8.10"}}
	if env, err := (Reader{Open: apptest.Opener(t)}).Read(t.Context(), "old.txt", failing, nil); err != nil || env.Packages["toy"] != "1.0" {
		t.Errorf("got %v, %v", env, err)
	}
}
