package pin

import (
	"strings"
	"testing"
)

func TestAVersionThatIsLeftToTheBuildIsFixedInTheCopy(t *testing.T) {
	got := string(withFixedVersion([]byte("[project]\nname = 'shop'\ndynamic = ['version', 'readme']\n")))
	if !strings.Contains(got, "version = '0'") || !strings.Contains(got, "dynamic = ['readme']") {
		t.Errorf("got %s", got)
	}
	if own := "[project]\nversion = \"2\"\n"; string(withFixedVersion([]byte(own))) != own {
		t.Error("a project's own version was changed")
	}
}
