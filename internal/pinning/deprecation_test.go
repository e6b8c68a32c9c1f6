package pinning

import (
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func TestOnlyAWarningThatIsTiedToTheFailureAnnouncesIt(t *testing.T) {
	at := func(statement int, kind, message string, functions ...string) *schemas.Failure {
		frames := []schemas.Frame{{File: "train.py", Local: true, Statement: statement}}
		for _, function := range functions {
			frames = append(frames, schemas.Frame{File: "kiln/core.py", Function: function})
		}
		return &schemas.Failure{Type: kind, Message: message, Frames: frames}
	}
	missing := at(3, "AttributeError", "module 'kiln' has no attribute 'fit'", "__getattr__")
	refused := at(3, "ValueError", "too thick", "glaze", "check")
	for name, each := range map[string]struct {
		warning, failure *schemas.Failure
		want             bool
	}{
		"the missing name":               {at(3, "FutureWarning", "fit is deprecated"), missing, true},
		"that name at another statement": {at(2, "FutureWarning", "fit is deprecated"), missing, false},
		"a longer name":                  {at(3, "FutureWarning", "fit_all is deprecated", "__getattr__"), missing, false},
		"from within the failing call":   {at(3, "FutureWarning", "thick glazes will be refused", "glaze"), refused, true},
		"from another call in that line": {at(3, "FutureWarning", "colours will be names", "paint"), refused, false},
	} {
		if got := announces(each.warning, each.failure); got != each.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
