package trial

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprobox/reprobox/internal/base/hint"
)

// Explanation says why a run is not evidence and, separately, what the user can do about it.
// A nil *Explanation means that nothing is wrong.
type Explanation struct {
	// Reason is in full sentences. Each hint is in lower case, with no full stop.
	Reason string
	Hints  []string
}

// Explain returns an explanation with no hints.
func Explain(format string, args ...any) *Explanation {
	return &Explanation{Reason: fmt.Sprintf(format, args...)}
}

// ExplainError separates an error's cause from the advice that hint.Add has attached.
func ExplainError(err error) *Explanation { return ExplainText(err.Error()) }

// ExplainText is ExplainError for an error that was stored as text.
func ExplainText(text string) *Explanation {
	reason, hints := hint.Split(text)
	if len(hints) == 0 {
		hints = nil
	}
	return &Explanation{Reason: reason, Hints: hints}
}

// WithHint returns a copy with one more hint.
func (e *Explanation) WithHint(format string, args ...any) *Explanation {
	return &Explanation{Reason: e.Reason, Hints: append(slices.Clone(e.Hints), fmt.Sprintf(format, args...))}
}

// Err returns an error from which ExplainError recovers the explanation.
func (e *Explanation) Err() error { return hint.AddAll(errors.New(e.Reason), e.Hints) }

// Sentences returns the reason followed by each hint as a sentence, for a result that has no field for hints. It returns "" for nil.
func (e *Explanation) Sentences() string {
	if e == nil {
		return ""
	}
	text := e.Reason
	for _, each := range e.Hints {
		if first, size := utf8.DecodeRuneInString(each); size > 0 {
			text = strings.TrimSuffix(text, ".") + ". " + strings.ToUpper(string(first)) + strings.TrimSuffix(each[size:], ".") + "."
		}
	}
	return text
}
