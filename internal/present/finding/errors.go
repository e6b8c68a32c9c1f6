package finding

import (
	"fmt"
	"strings"

	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// This file describes other errors at the failure point, and what happened after that point.

// addErrors adds a boundary's errors, and how the run on its passing side ended.
func (w *writer) addErrors(b *conclude.Boundary) {
	w.Errors = errorsOf(b)
	if run := b.Passing.Longest(); run.Failure != nil {
		w.LaterFailure, w.SameErrorLater = oracle.Headline(run.Failure), oracle.SameError(run.Failure, &w.q.Code.Failure)
	} else if run.StoppedEarly {
		w.Margin = run.Reason
	}
}

// errorsOf returns each error with the oldest release that has it, oldest first, or nil if there is only the captured one.
func errorsOf(b *conclude.Boundary) (all []schemas.ErrorSince) {
	if b.Later == nil {
		return nil
	}
	add := func(r *ledger.Result) {
		all = append(all, schemas.ErrorSince{Version: r.Label, Error: oracle.Headline(r.Run.Failure), Captured: r.Reproduces()})
	}
	if !b.Releases.NewestFirst {
		add(b.Failing)
		for _, each := range b.Later {
			add(each.First)
		}
		return all
	}
	for i := range b.Later {
		add(b.Later[len(b.Later)-1-i].Before)
	}
	return all
}

func errorSentences(b *conclude.Boundary) (sentences []string) {
	if all := errorsOf(b); all != nil {
		var parts []string
		for _, each := range all {
			parts = append(parts, fmt.Sprintf("since %s with %s", each.Version, strings.TrimRight(each.Error, ".:")))
		}
		sentences = append(sentences, "The same statement fails "+strings.Join(parts, ", and ")+".")
		if b.Failing.Run.StandIns != nil {
			sentences = append(sentences, "The other errors may be caused by the synthetic data.")
		}
	}
	switch label, last := b.Passing.Label, b.Passing.Longest(); {
	case last.Verdict == schemas.Different:
		sentences = append(sentences, fmt.Sprintf("With %s the code fails later, with %s", label, asSentence(oracle.Headline(last.Failure))))
		if last.StandIns != nil {
			sentences = append(sentences, "The synthetic data may be the cause.")
		}
	case last.Verdict != schemas.Passed:
		sentences = append(sentences, label+" does not finish successfully either.", asSentence(last.Reason))
	case last.StoppedEarly:
		sentences = append(sentences, label+" was stopped before it finished.", last.Reason)
	}
	return sentences
}
