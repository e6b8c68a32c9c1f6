package shrink

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// traceSlowdown is how many times as long a traced run may take.
const traceSlowdown = 3

// mayTrace is false if untrusted code could copy private inputs into its suggestions.
func (s *shrinker) mayTrace() bool { return !s.isPrivate || s.failing.Limits.Trusted }

// trace runs an instrumented copy of the best code, and returns its suggestions for shorter code. If failure is not nil, they include
// scripts of the library call that raised it.
func (s *shrinker) trace(ctx context.Context, failure *schemas.Failure) ([]trial.Suggestion, error) {
	if time.Now().After(s.deadline) {
		return nil, errTimeLimit
	}
	all := userSources(s.best)
	tracing := &schemas.Tracing{Code: allText(s.best), Imports: s.outlines.imports()}
	if s.best.Symptom != nil {
		tracing.Code += s.best.Symptom.Subject
	}
	if failure != nil && failure.Kind == schemas.Exception {
		tracing.Error = failure.Type
	}
	if s.isPrivate {
		tracing.Public = tracing.Code + s.best.Failure.Message
		for _, standIn := range s.best.StandIns {
			tracing.Public += string(standIn.Recipe)
		}
	}
	sources := make([]pyreader.Traced, len(all))
	for i, t := range all {
		sources[i].Source = append([]byte{}, t.in(s.best)...)
		if at := lastUserFrame(failure); at >= 0 && t.holds(failure.Frames[at]) {
			holder, _ := s.outlines.statementAt(t, failure.Frames[at].Line)
			sources[i].FailingLine = holder.Line
		}
	}
	insertions, err := s.python.TraceEdits(ctx, sources)
	if err != nil {
		return nil, err
	}
	edits := map[sourceID][]pysource.Edit{}
	for i, each := range insertions {
		edits[all[i]] = each
	}
	spec := candidate{code: withEdits(s.best, edits)}.in(s.failing)
	if spec.Tracing = tracing; spec.Limits.Timeout == 0 {
		spec.Limits.Timeout = traceSlowdown * s.runner.timeout
	}
	return s.suggestionsOf(ctx, spec)
}

func (s *shrinker) suggestionsOf(ctx context.Context, spec trial.Spec) (suggestions []trial.Suggestion, err error) {
	s.otherRuns++
	run, err := s.runner.Run(ctx, spec, trial.Progress{})
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(run.Suggestions) {
		if each := (trial.Suggestion{}); json.Unmarshal([]byte(line), &each) == nil {
			suggestions = append(suggestions, each)
		}
	}
	return suggestions, nil
}
