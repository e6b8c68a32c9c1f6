package source

import "testing"

func TestPick(t *testing.T) {
	candidates := []Candidate{{Digest: "sha256:2222222200"}, {Digest: "sha256:abcdef0123"}}
	for answer, want := range map[string]int{
		"1": 0, "2": 1, "22222222": 0, "sha256:abcdef01": 1,
		"": -1, "0": -1, "3": -1, "abcdef0": -1, "sha256:": -1, "ffffffff": -1,
	} {
		if got, found := Pick(candidates, answer); found != (want >= 0) || found && got != want {
			t.Errorf("Pick(%q) = %d, %t; want %d", answer, got, found, want)
		}
	}
}
