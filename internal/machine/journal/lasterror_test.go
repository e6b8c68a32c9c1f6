package journal

import (
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func TestLastError(t *testing.T) {
	for stderr, want := range map[string]string{
		"":                     "",
		"loading\nbad row\n\n": "bad row",
		"bad row\nmake: *** [Makefile:2: train] Error 1\n":                                                            "bad row",
		"Traceback (most recent call last):\n  File \"a\"\nKeyError: 1\ngiving up":                                    "KeyError: 1\ngiving up",
		"KeyError: 1\nTraceback (most recent call last):\n  File \"a\"\nsubprocess.CalledProcessError: exit status 1": "KeyError: 1",
	} {
		if got := LastError(stderr); got != want {
			t.Errorf("%q: got %q, want %q", stderr, got, want)
		}
	}
}

func TestAStoredExitIsUnwrapped(t *testing.T) {
	exit := schemas.Failure{Kind: schemas.Exception, Type: "SystemExit", Message: "1", Cell: 1}
	if got := UnwrapStored(exit, "bad row\n"); got.Type != "SystemExit" || *got.LastError != "bad row" {
		t.Errorf("a bare exit became %+v", got)
	}
	exit.Causes = []schemas.Cause{{Type: "ValueError", Message: "bad"}}
	if got := UnwrapStored(exit, ""); got.Type != "ValueError" || got.Cell != 1 || got.Outermost().Type != "SystemExit" {
		t.Errorf("an exit in a handler became %+v", got)
	}
}
