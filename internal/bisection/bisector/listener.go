package bisector

import (
	"context"
	"os/exec"

	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/plan"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/present/finding"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// listener passes the course of a search to the functions of its request.
type listener struct {
	ctx     context.Context
	request Request
	q       *question.Question
	reader  *pyreader.Reader

	estimated bool
	likely    string
	// commits is set once their cost has been told, and timed once the first has been built.
	commits *conclude.Commits
	timed   bool
	// functions waits for those that differ between the releases in compared. They are read while the boundary is confirmed.
	functions func() []schemas.FunctionChange
	compared  [3]string
}

func (l *listener) Concluded(now conclude.Conclusion) {
	if end := now.Evidence.BadEnd; end != nil && !l.estimated && !now.Decisive {
		l.estimated = true
		if estimate := plan.Estimated(now.Evidence, l.q); estimate.Name != "" {
			tell(l.request.Planned, finding.Estimate(estimate, end.Run.RunSeconds))
		}
	}
	if likely := finding.Likely(now.Finding); likely != "" && likely != l.likely {
		l.likely = likely
		tell(l.request.Likely, likely)
		l.compare(now.Finding)
	}
	if now.Commits != nil && now.Commits.Count > 0 && l.commits == nil {
		_, err := exec.LookPath("ccache")
		l.commits = now.Commits
		tell(l.request.Planned, finding.CommitCost(l.commits, err == nil))
	}
}

func tell(listen func(string), sentence string) {
	if listen != nil {
		listen(sentence)
	}
}

func (l *listener) Started(step *ledger.Step) {
	const confirmations = 2
	if l.request.Started == nil {
		return
	}
	subject, version := finding.Name(step.Trial)
	left := step.Left + confirmations
	if step.Confirmation {
		left = 1
	}
	l.request.Started(subject, version, left)
}

func (l *listener) Finished(entry *ledger.Entry) {
	if l.request.Finished != nil {
		l.request.Finished(finding.Trial(entry))
	}
	if entry.Name == axis.Commit && !l.timed {
		if l.timed = true; l.commits.Span.Compiled && !entry.Resumed {
			tell(l.request.Planned, finding.CommitTime(l.commits, entry.Seconds))
		}
	}
}

// compare starts to read the functions of a finding's boundary, and reports whether it has any.
func (l *listener) compare(found conclude.Finding) bool {
	b, isBoundary := found.Outcome.(*conclude.Boundary)
	if !isBoundary || l.reader == nil || b.Spans() == nil {
		return false
	}
	span := b.Spans()[0]
	if releases := [3]string{span.Name, span.Older.Version, span.Newer.Version}; releases != l.compared {
		l.compared, l.functions = releases, changedFunctions(l.ctx, l.q, l.reader, span)
	}
	return true
}

func (l *listener) changedFunctions(found conclude.Finding) []schemas.FunctionChange {
	if !l.compare(found) {
		return nil
	}
	return l.functions()
}
