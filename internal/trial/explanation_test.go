package trial

import (
	"fmt"
	"reflect"
	"testing"
)

func TestHintsSurviveAnUnbuildableError(t *testing.T) {
	why := Explain("no wheel.").WithHint("pass --python").WithHint("or pass %s", "--allow-build")
	got := ExplainError(fmt.Errorf("installing: %w", &UnbuildableError{Explanation: *why}))
	if want := (&Explanation{Reason: "installing: no wheel.", Hints: why.Hints}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSentences(t *testing.T) {
	for want, why := range map[string]*Explanation{
		"":                          nil,
		"It needs: KeyError":        Explain("It needs: KeyError"),
		"Too slow. Pass --timeout.": Explain("Too slow.").WithHint("pass --timeout"),
		"no wheel. Build it. Wait.": ExplainText("no wheel\nhint: build it\nhint: wait"),
	} {
		if got := why.Sentences(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
