package hint_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"

	"github.com/reprobox/reprobox/internal/base/hint"
)

func TestHintsSurviveWrapping(t *testing.T) {
	err := hint.Add(fmt.Errorf("opening the key: %w", hint.Add(fs.ErrNotExist, "create it with %s", "ssh-keygen")), "or pass --ssh-key")
	if want := "opening the key: file does not exist\nhint: create it with ssh-keygen\nhint: or pass --ssh-key"; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		t.Error("the cause is lost")
	}
	cause, hints := hint.Split(err.Error())
	if cause != "opening the key: file does not exist" || !slices.Equal(hints, []string{"create it with ssh-keygen", "or pass --ssh-key"}) {
		t.Errorf("got %q and %q", cause, hints)
	}
}
