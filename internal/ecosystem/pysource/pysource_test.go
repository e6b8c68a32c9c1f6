package pysource

import (
	"slices"
	"testing"
)

func TestWords(t *testing.T) {
	if got := Words("größe_2 = a.b(1, 'c')  # d"); !slices.Equal(got, []string{"größe_2", "a", "b", "c", "d"}) {
		t.Errorf("got %q", got)
	}
}
