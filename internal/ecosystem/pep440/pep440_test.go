package pep440

import "testing"

func TestSame(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"1.0", "1.0.0"}: true, {"2.0.0-rc1", "2.0.0rc1"}: true, {"odd", "odd"}: true, {Public("2.1.0+cu118"), "2.1"}: true,
		{"2.1.0+cu118", "2.1.0"}: false, {"1.0", "1.0.post1"}: false, {"odd", ""}: false,
	} {
		if got := Same(pair[0], pair[1]); got != want {
			t.Errorf("Same(%q) = %t", pair, got)
		}
	}
}
