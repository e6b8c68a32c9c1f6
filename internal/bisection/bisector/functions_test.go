package bisector

import (
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
)

func TestTheTracebacksFunctionsAreComparedAcrossTheBoundary(t *testing.T) {
	for source, want := range map[string]int{"def fit(): return check()": 1, "def fit(): return 1": 0} {
		w, err := simulated.Parse("package toy 1.0 1.1 1.2\nimports toy==1.2\nbug toy>=1.1\n" +
			"toy<1.1 has toy/__init__.py def fit(): return 1\ntoy>=1.1 has toy/__init__.py " + source)
		if err != nil {
			t.Fatal(err)
		}
		b := &Bisector{Bundle: &w.Bundle, World: w, reader: pyreader.New("3.11")}
		result, err := b.Bisect(t.Context(), Request{})
		if err != nil {
			t.Fatal(err)
		}
		if len(result.Functions) != want || want > 0 && !strings.Contains(result.Functions[0].Diff, "+"+source) {
			t.Errorf("with %q, the changes are %+v", source, result.Functions)
		}
	}
}
