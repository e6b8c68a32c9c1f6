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

// This file finds the warning with which a release announced a later one's failure. Warnings are many, and to
// quote the wrong one would keep a real bug from being reported, so each must be tied to the failure.

// findDeprecation runs both sides of a cause's boundary with every warning on.
func (p *pinner) findDeprecation(ctx context.Context, c *cause) error {
	b, isBoundary := c.found.Outcome.Outcome.(*conclude.Boundary)
	if !isBoundary || c.FirstBad == "" || c.isSideEffect || c.failure.Failure.Kind != schemas.Exception {
		return nil
	}
	tell(p.Doing, "looking for a deprecation warning in %s %s", c.Package, c.LastGood)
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
	// One that the failing release still gives is about something that it has not removed.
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

// announces reports whether a warning comes from the statement that fails, and either names what the error
// does or comes from within the same call.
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
	return !guess.LacksName(failure) && slices.ContainsFunc(called, func(frame schemas.Frame) bool {
		return frame.Function != "<module>" && slices.ContainsFunc(warnedIn, func(other schemas.Frame) bool { return other.File == frame.File && other.Function == frame.Function })
	})
}

// quotedName matches the name that an error says is missing or refused.
var quotedName = regexp.MustCompile(`(?:attribute|name|named|argument|[Ii]nvalid \w+:?|KeyError:|^) ?'(?:\w+\.)*(\w+)'`)

// split returns the last frame of the user's own, and those after it.
func split(frames []schemas.Frame) (statement schemas.Frame, called []schemas.Frame) {
	for at, frame := range slices.Backward(frames) {
		if trial.IsUsers(frame) {
			return frame, frames[at+1:]
		}
	}
	return schemas.Frame{}, frames
}

// caller returns the library whose code has called into a cause's package, or "" for the user's own.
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
