// Package bisect finds the release of a package that introduced or fixed a bundle's failure.
//
// The captured failure is the test: a trial that reproduces it is bad, and one that gets past it is good, whatever happens later.
// A trial with a different error at the same point is still broken. Any other trial is skipped, and never blamed.
package bisect

import (
	"context"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/bisection/bisector"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/replay"
	"github.com/reprobox/reprobox/schemas"
)

// Options are the flags of `reprobox bisect`. All are optional.
type Options struct {
	// Package is a distribution's name, the name that the code imports it by, python, cudnn or cuda.
	// It may have extras, as in jax[cuda12], which each release then gets.
	Package string
	// Good and Bad are versions or series, such as 2.11. Bad is the captured version by default.
	// A Good above Bad looks for the fix, and so does FindFix.
	Good, Bad string
	FindFix   bool
	// Pre adds release candidates and nightlies.
	Pre bool
	// Versions holds the versions or wheel files to try, instead of the releases on the index.
	Versions []string
	// Images holds references to container images, the oldest first. The last is assumed to fail.
	Images []string
	// GoodEnv is an environment in which the code worked.
	GoodEnv *schemas.LastGood
	// Repo is the folder or URL of the package's git repository. With it, the search continues to the commit.
	Repo string
	// Jobs is how many trials may run at once. By default that is one, three on Slurm, and up to four short ones.
	Jobs int
	// Budget is a time limit, after which the search returns what is known so far. Zero means no limit.
	Budget time.Duration
	// Confirm is how often the boundary's two sides are run again. By default that is enough for a confidence of 99.9%.
	Confirm int
	// Replay applies to every trial. Its With field pins other packages at other versions.
	Replay replay.Options
	// Planned is called with an estimate of the search's cost, before the search starts. It may be nil.
	Planned func(estimate string)
	// Likely is called as soon as there is an answer, before it is confirmed. It may be nil.
	Likely func(answer string)
	// Started is called before each trial, with an estimate of how many will follow. It may be nil.
	Started func(name, version string, left int)
	// Finished is called after each trial. It may be nil.
	Finished func(schemas.Trial)
}

// Request returns the options in the form that reprobox's own packages pass around. Other programs have no use for it.
func (o Options) Request() bisector.Request {
	choice, spec := catalog.Choice{Package: o.Package, Good: o.Good, Bad: o.Bad, Versions: o.Versions, FindFix: o.FindFix}, o.Replay.Spec()
	if parsed, ok := pep508.Parse(o.Package); ok && parsed.Extras != nil && parsed.Specifier == "" {
		choice.Package, spec.Environment.Extras = parsed.Name, []string{o.Package}
	}
	return bisector.Request{
		Flags: question.Flags{Choice: choice, Spec: spec, GoodEnv: o.GoodEnv, Images: o.Images, Confirm: o.Confirm},
		Pre:   o.Pre, Repo: o.Repo, Jobs: o.Jobs, Budget: o.Budget,
		Progress: trial.Progress{Step: o.Replay.Progress, Output: o.Replay.Output},
		Planned:  o.Planned, Likely: o.Likely, Started: o.Started, Finished: o.Finished,
	}
}

// Run bisects. An error means that the search could not continue, and implies nothing about any release.
// Repeating the same call resumes from the finished trials.
func Run(ctx context.Context, b *bundle.Bundle, options Options) (*schemas.Bisection, error) {
	started, request := time.Now(), options.Request()
	in, err := bisector.Open(ctx, b, &request)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if request.Budget > 0 {
		request.Budget = max(time.Millisecond, request.Budget-time.Since(started))
	}
	return in.Bisect(ctx, request)
}

// Suspects returns the packages that may have introduced a bundle's failure, the likeliest first.
func Suspects(b *bundle.Bundle) []string {
	return suspects.Find(trial.CodeOf(&b.Inspection)).Packages()
}
