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

func TestTheRecordOfFormat1IsFound(t *testing.T) {
	good := Find("../../../tests/format1/home", session("3.0.0", "toy.fit()", schemas.CellFailed, 0), 1)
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
		if err := Remember(home, each, schemas.Fingerprint{}); err != nil {
			t.Fatal(err)
		}
	}
	if good := Find(home, session("3.0", "toy.fit()", schemas.CellFailed, 20), 1); good == nil || good.Packages["toy"] != "2.8" {
		t.Errorf("got %v", good)
	}
}
