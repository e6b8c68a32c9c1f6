package replay

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func TestAReceiptTreatsHintsLikeReasons(t *testing.T) {
	home := filepath.Join(t.TempDir(), "someone")
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	const machine = "ssh://gpubox.internal"
	for name, c := range map[string]struct {
		run           schemas.Replay
		text, private string
		keepsHint     bool
	}{
		"a path":           {schemas.Replay{Machine: "local"}, "use " + filepath.Join(home, "python"), "someone", true},
		"a machine":        {schemas.Replay{Machine: machine}, "log in to " + machine, "gpubox", true},
		"a lost machine":   {schemas.Replay{Machine: machine, Lost: true}, "check the host key of gpubox", "gpubox", false},
		"a private run":    {schemas.Replay{Machine: "local", PrivateInputs: []string{"--env"}}, "pass --env merger=VALUE", "merger", false},
		"a run in a table": {schemas.Replay{Runs: []schemas.Replay{{Machine: "local", PrivateInputs: []string{"--env"}}}}, "merger", "merger", false},
	} {
		c.run.Reason, c.run.Hints = c.text, []string{c.text}
		receipt, err := NewReceipt(&c.run, nil)
		if err != nil {
			t.Fatal(err)
		}
		data, _ := json.Marshal(receipt)
		if got := receipt.Runs[0]; strings.Contains(string(data), c.private) || slices.Equal(got.Hints, []string{got.Reason}) != c.keepsHint {
			t.Errorf("%s: got %s", name, data)
		}
		if c.run.Hints[0] != c.text {
			t.Errorf("%s: the caller's result has changed", name)
		}
	}
}
