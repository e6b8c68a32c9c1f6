package report

import (
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func inOrder(text string, parts ...string) bool {
	for _, part := range parts {
		var found bool
		if _, text, found = strings.Cut(text, part); !found {
			return false
		}
	}
	return true
}

// textAndCard returns a page in both of its forms.
func textAndCard(t *testing.T, p Page) []string {
	t.Helper()
	html, err := p.Card(nil)
	if err != nil {
		t.Fatal(err)
	}
	return []string{Clean(p.Text()), html}
}

func TestTheAnswerAndTheNextStepComeBeforeTheDetails(t *testing.T) {
	page := Bisection(&schemas.Bisection{
		Outcome: schemas.Found, Reason: "toy 1.2 is the first release that fails.", Hints: []string{"pass --repo"}, Notes: []string{"a note"},
	}, "reprobox bisect b").WithPins([]string{"pip install toy==1.1"})
	for _, text := range textAndCard(t, page) {
		if !inOrder(text, "toy 1.2", "hint:", "pass --repo", "pip install toy==1.1", "a note", "reprobox bisect b") {
			t.Errorf("wrong order:\n%s", text)
		}
	}
}

func TestTheSandboxIsOneLineUnlessSomethingIsOpen(t *testing.T) {
	page := Replay(&schemas.Replay{
		Verdict: schemas.Passed, Packages: map[string]string{},
		Isolation: schemas.Isolation{Mechanism: "bubblewrap", Isolated: []string{"home folder"}, NotIsolated: []string{"network"}},
	}, nil)
	for _, page.Verbose = range []bool{false, true} {
		for _, text := range textAndCard(t, page) {
			if !strings.Contains(text, "bubblewrap; NOT blocked: network") || strings.Contains(text, "home folder") != page.Verbose {
				t.Errorf("with verbose %t:\n%s", page.Verbose, text)
			}
		}
	}
}

func TestUnmaskedDataIsShownBeforeTheAdviceToAttach(t *testing.T) {
	var c schemas.Captured
	c.Cells, c.Notes = []schemas.Cell{{Number: 1}}, []schemas.Note{{Kind: schemas.NoteLiteralData, Text: "clinic.yaml has data."}}
	for _, text := range textAndCard(t, Captured(&c, "bug.tgz", func(...string) string { return "" })) {
		if !inOrder(text, "NOT masked: clinic.yaml", "made-up values", "Attach bug.tgz") {
			t.Errorf("wrong order:\n%s", text)
		}
	}
}

func TestTriageShowsHintsBelowItsThreeAnswers(t *testing.T) {
	unknown := schemas.Answer{Answer: schemas.Unknown, Reason: "It timed out.\nhint: raise --timeout"}
	text := Clean(Triage(&schemas.Triage{Reproduces: unknown, Since: unknown, Fixed: unknown}).Text())
	if !strings.HasSuffix(text, "Fixed:      could not tell. It timed out.\nhint: raise --timeout\n") || strings.Count(text, "hint:") != 1 {
		t.Errorf("got:\n%s", text)
	}
}
