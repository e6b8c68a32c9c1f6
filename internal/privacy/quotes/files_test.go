package quotes

import (
	"io"
	"strings"
	"testing"
)

func TestOnlyTheTextOfABinaryFileIsRead(t *testing.T) {
	got, err := io.ReadAll(textOf(strings.NewReader("\x00Li\xff\x01bad value\x00\x00Bo\x02\x03\x04axis\x00M")))
	if want := "bad value\x00axis\x00"; string(got) != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
