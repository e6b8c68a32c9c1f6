package pinning

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/strategy/guess"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds the deprecation warning with which a release announced a later release's failure.
// Code gives many warnings, and quoting the wrong one would discourage the report of a real bug, so a warning must be tied to the failure.

// findDeprecation runs both sides of a cause's boundary with all warnings enabled.
func (p *pinner) findDeprecation(ctx context.Context, c *cause) error {
	b, isBoundary := c.found.Outcome.Outcome.(*conclude.Boundary)
	if !isBoundary || c.FirstBad == "" || c.isSideEffect || c.failure.Failure.Kind != schemas.Exception {
		return nil
	}
	notify(p.Doing, "looking for a deprecation warning in %s %s", c.Package, c.LastGood)
	warningsOf := func(side *ledger.Result) ([]schemas.Failure, error) {
		spec := side.Spec
		spec.Deprecations, spec.Margin, spec.Point = true, 1, c.found.Evidence.BadEnd.Run.Point
		run, err := p.project.World(c.failure.Inspection).Run(ctx, spec, p.Progress)
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(run.Deprecations, func(warning schemas.Failure) bool { return !announces(&warning, &c.failure.Failure) }), nil
	}
	warnings, err := warningsOf(b.Passing)
	if err != nil || len(warnings) == 0 {
		return err
	}
	// A warning that the failing release still gives is about something that has not been removed yet.
	still, err := warningsOf(b.Failing)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		if !slices.ContainsFunc(still, func(other schemas.Failure) bool { return oracle.SameError(&warning, &other) }) {
			c.Deprecation = warning.Type + ": " + strings.Join(strings.Fields(warning.Message), " ")
			c.DeprecatedIn = caller(c)
			break
		}
	}
	return nil
}

// announces reports whether a warning comes from the failing statement, and either mentions the same name as the error or comes
// from inside the same call.
func announces(warning, failure *schemas.Failure) bool {
	statement, called := split(failure.Frames)
	warnedAt, warnedIn := split(warning.Frames)
	if statement.File != warnedAt.File || statement.Statement != warnedAt.Statement {
		return false
	}
	for _, parts := range quotedName.FindAllStringSubmatch(failure.Message, -1) {
		if slices.Contains(pysource.Words(warning.Message), parts[1]) {
			return true
		}
	}
	return !guess.IsMissingName(failure) && slices.ContainsFunc(called, func(frame schemas.Frame) bool {
		return frame.Function != "<module>" && slices.ContainsFunc(warnedIn, func(other schemas.Frame) bool { return other.File == frame.File && other.Function == frame.Function })
	})
}

// quotedName matches the name that an error reports as missing or invalid.
var quotedName = regexp.MustCompile(`(?:attribute|name|named|argument|[Ii]nvalid \w+:?|KeyError:|^) ?'(?:\w+\.)*(\w+)'`)

// split returns the last frame in the user's own code, and the frames after it.
func split(frames []schemas.Frame) (statement schemas.Frame, called []schemas.Frame) {
	for at, frame := range slices.Backward(frames) {
		if trial.IsUsers(frame) {
			return frame, frames[at+1:]
		}
	}
	return schemas.Frame{}, frames
}

// caller returns the library that called into a cause's package, or "" if the user's own code did.
func caller(c *cause) string {
	code := trial.CodeOf(c.failure.Inspection)
	_, called := split(code.Failure.Frames)
	var last string
	for _, frame := range called {
		owner := suspects.Owner(code, guess.ModuleOf(frame.File))
		if owner == c.Package || slices.Contains(c.Culprits, owner) {
			break
		}
		last = cmp.Or(owner, last)
	}
	return last
}
