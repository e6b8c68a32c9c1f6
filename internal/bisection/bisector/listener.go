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

// listener forwards the progress of a search to the callbacks of its request.
type listener struct {
	ctx     context.Context
	request Request
	q       *question.Question
	reader  *pyreader.Reader

	estimated bool
	likely    string
	// commits is set once the estimate for the commits has been reported, and timed once the first commit has been built.
	commits *conclude.Commits
	timed   bool
	// functions waits for the functions that differ between the releases in compared. They are read while the boundary is being confirmed.
	functions func() []schemas.FunctionChange
	compared  [3]string
}

func (l *listener) Concluded(now conclude.Conclusion) {
	if end := now.Evidence.BadEnd; end != nil && !l.estimated && !now.Decisive {
		l.estimated = true
		if estimate := plan.Estimated(now.Evidence, l.q); estimate.Name != "" {
			notify(l.request.Planned, finding.Estimate(estimate, end.Run.RunSeconds))
		}
	}
	if likely := finding.Likely(now.Finding); likely != "" && likely != l.likely {
		l.likely = likely
		notify(l.request.Likely, likely)
		l.compare(now.Finding)
	}
	if now.Commits != nil && now.Commits.Count > 0 && l.commits == nil {
		_, err := exec.LookPath("ccache")
		l.commits = now.Commits
		notify(l.request.Planned, finding.CommitCost(l.commits, err == nil))
	}
}

func notify(listen func(string), sentence string) {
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
	left := step.Remaining + confirmations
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
			notify(l.request.Planned, finding.CommitTime(l.commits, entry.Seconds))
		}
	}
}

// compare starts comparing the functions at a finding's boundary. It reports false if there is nothing to compare.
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
