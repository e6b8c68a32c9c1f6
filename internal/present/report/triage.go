package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/schemas"
)

// answers returns a triage's three questions, each with its answer in one line.
func answers(reproduces, since, fixed schemas.Answer) [][2]string {
	format := func(a schemas.Answer, words map[string]string) string {
		if a.Answer == schemas.Unknown {
			return "could not tell. " + OneLine(withoutHints(a.Reason))
		}
		return words[a.Answer] + OneLine(withoutHints(a.Reason))
	}
	plain := map[string]string{schemas.Yes: "yes. ", schemas.No: "no. "}
	return [][2]string{
		{"Reproduces", format(reproduces, plain)},
		{"Since", format(since, map[string]string{schemas.No: "no release found. "})},
		{"Fixed", format(fixed, plain)},
	}
}

func withoutHints(reason string) string {
	cause, _ := hint.Split(reason)
	return cause
}

// answerHints returns the advice that comes with a triage's answers.
func answerHints(t *schemas.Triage) (all []string) {
	for _, answer := range []schemas.Answer{t.Reproduces, t.Since, t.Fixed} {
		_, hints := hint.Split(answer.Reason)
		all = append(all, hints...)
	}
	return slices.Compact(all)
}

// answers returns the answers of the current user's last triage, or else of the newest triage in the bundle's receipts.
func (s Subject) answers() Block {
	if a := s.Known.Answers; a != nil && !slices.ContainsFunc(s.Receipts, func(r schemas.SignedReceipt) bool { return r.Answers != nil && *r.Answers == *a }) {
		when := s.Known.Triaged.Format("2006-01-02")
		if s.Known.Inherited {
			when += ", before the code was shrunk"
		}
		return Block{Lines: append(answers(a.Reproduces, a.Since, a.Fixed), [2]string{"Triaged", when})}
	}
	for _, receipt := range slices.Backward(s.Receipts) {
		if a := receipt.Answers; a != nil {
			receipt.Signer.Trusted = "" // the name that the user has given to a key is private
			by := [2]string{"Triaged", receipt.Created.Format("2006-01-02") + ", signed by " + shortSigner(receipt.Signer)}
			return Block{Lines: append(answers(a.Reproduces, a.Since, a.Fixed), by)}
		}
	}
	return Block{}
}

func unfinished(t *schemas.Triage) string {
	if t.Unfinished == nil {
		return ""
	}
	return "The time budget ran out before these steps finished: " + strings.Join(t.Unfinished, ", ") + ". Run the same command again to continue."
}

// unanswered explains each run on the newest release or commit that could not tell whether the bug is fixed.
func unanswered(t *schemas.Triage) (lines []string) {
	for _, n := range t.Newest {
		if isUndecided(n.Verdict) || n.Verdict == schemas.Passed && n.Like == "" && t.Replay.Measure != nil {
			lines = append(lines, fmt.Sprintf("%s %s%.10s: %s", n.Package, n.Version, n.Commit, shorten(n.Reason, 300)))
		} else if n.Fix != nil && n.Fix.FirstFixed == "" {
			lines = append(lines, "Searching for the fix: "+n.Fix.Reason)
		}
	}
	return lines
}

// Triage shows the three answers, the next steps, and then the evidence.
func Triage(t *schemas.Triage) Page {
	p := Page{Hints: answerHints(t)}
	for _, each := range answers(t.Reproduces, t.Since, t.Fixed) {
		p.Headlines = append(p.Headlines, fmt.Sprintf("%-12s%s", each[0]+":", each[1]))
	}
	p.add("Unfinished", unfinished(t))
	if text := t.Text; text != nil {
		if text.Hint != "" {
			p.Hints = append(p.Hints, text.Hint)
		}
		p.add("Ask for", text.Ask...)
		p.add("From the report", text.Read...)
		p.add("Repaired", text.Repaired...)
		p.add("Assumed", text.Assumed...)
		p.add("Bundle", text.Bundle)
	}
	if s := t.Shrinking; s != nil {
		p.add("Minimal code", first(strings.Split(s.Code, "\n"), 30)...)
		p.add("Minimal bundle", s.Path+" ("+Extent(s.After)+")")
		p.Next = []Step{{"To get a regression test", Command("reprobox", "export", s.Path, "--format", "pytest")}}
	}
	p.add("Newest version", unanswered(t)...)
	if b := t.Bisection; b != nil {
		hints := slices.DeleteFunc(slices.Clone(b.Hints), func(advice string) bool { return slices.Contains(p.Hints, advice) })
		p.add("Bisect", hint.Join(b.Outcome+": "+b.Reason, hints...))
		p.Rows = append(p.Rows, Bisection(b, "").Rows...)
	} else if t.Replay != nil {
		p.Rows = append(p.Rows, Replay(t.Replay, nil).Rows...)
	}
	for _, note := range t.Notes {
		p.add("Note", note)
	}
	return p
}

// TriageDocument formats a triage as a comment on an issue, which may have no bundle.
func TriageDocument(s Subject, t *schemas.Triage, hasBundle bool) Document {
	blocks := []Block{{Lines: answers(t.Reproduces, t.Since, t.Fixed)}, hintBlock(answerHints(t)), {Label: "Unfinished", Text: unfinished(t)}}
	if text := t.Text; text != nil {
		blocks = append(blocks, Block{Label: "Please add", Text: strings.Join(text.Ask, "; and ")}, Block{Label: "Read from the report", Text: strings.Join(text.Read, " ")},
			Block{Label: "Repaired", Text: strings.Join(text.Repaired, " ")}, Block{Label: "Assumed", Text: strings.Join(text.Assumed, " ")})
	}
	blocks = append(blocks, Block{Label: "Newest version", Text: strings.Join(unanswered(t), " ")})
	if t.Bisection != nil {
		blocks = append(blocks, bisected(t.Bisection)...)
	}
	if t.Shrinking != nil && strings.Count(t.Shrinking.Code, "\n") <= maxScriptLines {
		code := t.Shrinking.Code
		blocks = append(blocks, Block{Label: "Minimal code", Code: code, Language: "python", Folded: strings.Count(code, "\n") > 30, Tail: true})
	}
	if t.Replay != nil {
		blocks = append(blocks, Block{Label: "Replay details", Code: Replay(t.Replay, s.Packages).Text(), Folded: true})
	}
	blocks = append(blocks, Block{Label: "Note", Text: strings.Join(t.Notes, " ")})
	if !hasBundle {
		return Document{Blocks: append(blocks, Block{Label: "To repeat it", Code: "reprobox triage " + Quote(s.Address), Language: "sh", Whole: true})}
	}
	return Document{Blocks: append(blocks, s.replay()...)}
}
