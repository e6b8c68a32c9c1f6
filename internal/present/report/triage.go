package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// answers returns a triage's three questions, each with its answer in one line.
func answers(reproduces, since, fixed schemas.Answer) [][2]string {
	spell := func(a schemas.Answer, words map[string]string) string {
		if a.Answer == schemas.Unknown {
			return "could not tell. " + OneLine(a.Reason)
		}
		return words[a.Answer] + OneLine(a.Reason)
	}
	plain := map[string]string{schemas.Yes: "yes. ", schemas.No: "no. "}
	return [][2]string{
		{"Reproduces", spell(reproduces, plain)},
		{"Since", spell(since, map[string]string{schemas.No: "no release. "})},
		{"Fixed", spell(fixed, plain)},
	}
}

// answers are those of the writer's own last triage, or else of the newest among the bundle's receipts.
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
			receipt.Signer.Trusted = "" // the writer's name for a key is private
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
	return "The budget ran out before these steps had ended: " + strings.Join(t.Unfinished, ", ") + ". The same command goes on from here."
}

// unanswered has the reasons of the newest code's runs that leave the question open.
func unanswered(t *schemas.Triage) (lines []string) {
	for _, n := range t.Newest {
		if isNoAnswer(n.Verdict) || n.Verdict == schemas.Passed && n.Like == "" && t.Replay.Measure != nil {
			lines = append(lines, fmt.Sprintf("%s %s%.10s: %s", n.Package, n.Version, n.Commit, shorten(n.Reason, 300)))
		} else if n.Fix != nil && n.Fix.FirstFixed == "" {
			lines = append(lines, "The search for the fix: "+n.Fix.Reason)
		}
	}
	return lines
}

// Triage shows the three answers, and then what they rest on.
func Triage(t *schemas.Triage) Page {
	var p Page
	for _, each := range answers(t.Reproduces, t.Since, t.Fixed) {
		p.Headlines = append(p.Headlines, fmt.Sprintf("%-12s%s", each[0]+":", each[1]))
	}
	p.add("Cut short", unfinished(t))
	if text := t.Text; text != nil {
		p.add("Ask for", text.Ask...)
		p.add("Hint", text.Hint)
		p.add("Read", text.Read...)
		p.add("Repaired", text.Repaired...)
		p.add("Assumed", text.Assumed...)
		p.add("Bundle", text.Bundle)
	}
	p.add("Newest", unanswered(t)...)
	if b := t.Bisection; b != nil {
		p.add("Bisect", b.Outcome+": "+b.Reason)
		p.Rows = append(p.Rows, Bisection(b, "").Rows...)
	} else if t.Replay != nil {
		p.Rows = append(p.Rows, Replay(t.Replay, nil).Rows...)
	}
	if s := t.Shrinking; s != nil {
		p.add("Shrunk", append([]string{"to " + Extent(s.After) + ", in " + s.Path}, first(strings.Split(s.Code, "\n"), 30)...)...)
	}
	for _, note := range t.Notes {
		p.add("Note", note)
	}
	return p
}

// TriageDocument is Triage for an issue, which may have no bundle.
func TriageDocument(s Subject, t *schemas.Triage, hasBundle bool) Document {
	blocks := []Block{{Lines: answers(t.Reproduces, t.Since, t.Fixed)}, {Label: "Cut short", Text: unfinished(t)}}
	if text := t.Text; text != nil {
		blocks = append(blocks, Block{Label: "Please add", Text: strings.Join(text.Ask, "; and ")}, Block{Label: "Read", Text: strings.Join(text.Read, " ")},
			Block{Label: "Repaired", Text: strings.Join(text.Repaired, " ")}, Block{Label: "Assumed", Text: strings.Join(text.Assumed, " ")})
	}
	blocks = append(blocks, Block{Label: "Newest", Text: strings.Join(unanswered(t), " ")})
	if t.Bisection != nil {
		blocks = append(blocks, bisected(t.Bisection)...)
	}
	if t.Shrinking != nil && strings.Count(t.Shrinking.Code, "\n") <= maxScriptLines {
		code := t.Shrinking.Code
		blocks = append(blocks, Block{Label: "The code, shrunk", Code: code, Language: "python", Folded: strings.Count(code, "\n") > 30, Tail: true})
	}
	if t.Replay != nil {
		blocks = append(blocks, Block{Label: "The replay", Code: Replay(t.Replay, s.Packages).Text(), Folded: true})
	}
	blocks = append(blocks, Block{Label: "Note", Text: strings.Join(t.Notes, " ")})
	if !hasBundle {
		return Document{Blocks: append(blocks, Block{Label: "To repeat it", Code: "reprobox triage " + Quote(s.Address), Language: "sh", Whole: true})}
	}
	return Document{Blocks: append(blocks, s.replay()...)}
}
