package shrink

import (
	"context"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// maxExpectations is how many of a run's suggestions for a value are tried.
const maxExpectations = 3

// expectGoodValue turns a changed value into an expectation that a script can assert: that the value equals the one in the passing
// environment.
func (s *shrinker) expectGoodValue(ctx context.Context) error {
	if s.best.Symptom == nil || s.best.Symptom.Kind != schemas.Value || s.passing == nil || s.isPrivate {
		return nil
	}
	passing := *s.passing
	passing.Against = nil
	traced := candidate{code: s.best}.in(passing)
	traced.Tracing = &schemas.Tracing{}
	suggestions, err := s.suggestionsOf(ctx, traced)
	if err != nil || len(suggestions) == 0 {
		return err
	}
	last := suggestions[len(suggestions)-1]
	for _, variant := range last.Variants[:min(len(last.Variants), maxExpectations)] {
		if last.Kind != trial.ForValue {
			break
		}
		c := candidate{code: s.expecting(variant)}
		bad, err := s.runner.Run(ctx, c.in(s.failing), trial.Progress{})
		if err != nil {
			return err
		} else if bad.Verdict != schemas.Reproduced {
			continue
		}
		good, err := s.runner.Run(ctx, c.in(passing), trial.Progress{})
		if err != nil {
			return err
		} else if good.Verdict == schemas.Passed {
			s.best = c.code
			break
		}
	}
	return nil
}

func (s *shrinker) expecting(variant trial.Variant) *trial.Code {
	all := userSources(s.best)
	last := all[len(all)-1]
	// Make the export print the value too, whether or not the assertion fails.
	source := last.in(s.best)
	end := pysource.Span{Start: len(strings.TrimRight(source, "\n")), End: len(source)}
	edits := map[sourceID][]pysource.Edit{last: {{Span: end, Text: "\nprint(\"measure:\", " + strings.TrimSpace(s.best.Symptom.Subject) + ")\n"}}}
	modules := s.addImports(edits, map[sourceID][]string{last: variant.Imports})
	code := withImports(withEdits(s.best, edits), modules)
	code.Symptom = &schemas.Symptom{Kind: schemas.Expectation, Subject: variant.Code, Block: code.Symptom.Block}
	message := strings.TrimSpace(s.best.Symptom.Subject) + " has a different value with " + strings.Join(s.passingRequirements(), ", ")
	code.Failure.Kind, code.Failure.Type, code.Failure.Message = schemas.Expectation, "Expectation", message
	return code
}
