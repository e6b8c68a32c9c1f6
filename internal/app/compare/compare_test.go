package compare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/app/apptest"
)

func TestDiff(t *testing.T) {
	apptest.NewUser(t)
	apptest.WriteFile(t, "freeze.txt", "toy==1.5\nsix==1.16\n")
	apptest.WriteFile(t, "notes.txt", "hello\n")
	apptest.WriteFile(t, Here, "toy==2.0.0\n")
	for _, c := range []struct{ from, to, want string }{
		{Last, apptest.Bug, "[{ toy 1.0 2.0}]"},
		{"freeze.txt", apptest.Bug, "[{ six 1.16 } { toy 1.5 2.0}]"},
		{apptest.Bug, Here, "[]"}, // a file outranks the word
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
