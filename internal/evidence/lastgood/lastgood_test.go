package lastgood

import (
	"testing"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

func session(version, code, outcome string, time float64) *journal.Session {
	return &journal.Session{
		JournalStart: schemas.JournalStart{WorkDir: "/home/user/project", Source: schemas.Source{Name: "fit.py"}, Time: time},
		Cells:        []journal.Cell{{JournalCell: schemas.JournalCell{Code: code}, End: &schemas.JournalEnd{Outcome: outcome}}},
		Changes:      []journal.Change{{JournalProcess: schemas.JournalProcess{Installed: []string{"toy-" + version + ".dist-info"}}}},
	}
}

func remember(t *testing.T, home string, session *journal.Session) {
	t.Helper()
	if err := Remember(home, append(session.InOtherEnvironments(), session), func(*journal.Session) schemas.Fingerprint { return schemas.Fingerprint{} }); err != nil {
		t.Fatal(err)
	}
}

func TestTheRecordOfFormat1IsFound(t *testing.T) {
	good := Find("../../../tests/format1/home", session("3.0.0", "toy.fit()", schemas.CellFailed, 0), 1, nil)
	if good == nil || good.Packages["toy"] != "2.8.0" {
		t.Errorf("got %v", good)
	}
}

func TestLaterSessionsDoNotPushOutTheGoodOne(t *testing.T) {
	home := t.TempDir()
	for day := range 20 {
		each := session("3.0", "import toy", schemas.CellOK, float64(day))
		if day == 0 {
			each = session("2.8", "toy.fit()", schemas.CellOK, 0)
		}
		remember(t, home, each)
	}
	if good := Find(home, session("3.0", "toy.fit()", schemas.CellFailed, 20), 1, nil); good == nil || good.Packages["toy"] != "2.8" {
		t.Errorf("got %v", good)
	}
}

func TestAProgramUnderAWrapperFindsTheEnvironmentThatItRanIn(t *testing.T) {
	child := func(prefix, version string, command ...string) *journal.Child {
		own := session(version, "", "", 1)
		own.Prefix, own.Child, own.Exit = prefix, &schemas.JournalChild{Command: command}, &schemas.JournalExit{}
		return &journal.Child{Session: own}
	}
	home, passing := t.TempDir(), session("0.1", "make", schemas.CellOK, 0)
	broken := child("/broken", "2.9", "python", "app.py")
	broken.Exit.Raised = &schemas.JournalRaised{}
	passing.Children = []*journal.Child{
		child("/tools", "1.0", "python", "/tools/bin/poetry", "run"),
		child("/tmp/one", "2.8", "python", "-u", "app.py", "--run", "1"),
		child("/docs", "1.5", "python", "-m", "sphinx"),
		broken,
	}
	remember(t, home, passing)
	for program, want := range map[string]string{"app.py": "2.8", "sphinx": "1.5", "new.py": ""} {
		failed, got := child("/tmp/two", "3.0", "python3", program, "--run", "2"), ""
		if good := Find(home, session("0.2", "make", schemas.CellFailed, 2).InEnvironmentOf(failed), 1, failed); good != nil {
			got = good.Packages["toy"]
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", program, got, want)
		}
	}
}
