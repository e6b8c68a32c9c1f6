// Package bisector sets a bisection up, runs it and returns its result, on real machines or in a simulated world.
package bisector

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/bisection"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/machine/image"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/present/finding"
	"github.com/reprobox/reprobox/internal/strategy/oldvalue"
	"github.com/reprobox/reprobox/internal/strategy/slowcells"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/internal/trial/runner/dispatch"
	"github.com/reprobox/reprobox/schemas"
)

// Bisector is a bundle, and the resources that its bisections use. Only Bundle and World must be set.
type Bisector struct {
	Bundle *schemas.Inspection
	World  catalog.World
	// Git is the repository that Source names.
	Git    catalog.Git
	Source trial.Source
	// Records is the folder that keeps the runs of unfinished searches.
	Records string

	reader *pyreader.Reader
	runner *dispatch.Runner
	// deadline is when the budget of the request given to Open ends, or zero.
	deadline time.Time
}

// Open returns the Bisector of a bundle, which must be closed.
// It validates the request, and updates it with the commits of its source packages and with whether the bundle is trusted.
func Open(ctx context.Context, b *bundle.Bundle, request *Request) (*Bisector, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	home, err := dirs.Home()
	if err != nil {
		return nil, err
	}
	runner, err := dispatch.New(b)
	if err != nil {
		return nil, err
	}
	opened := &Bisector{Bundle: &b.Inspection, World: runner, Records: filepath.Join(home, "bisections"), reader: pyreader.New(b.Fingerprint.Python.Version), runner: runner}
	if request.Budget > 0 {
		opened.deadline = time.Now().Add(request.Budget)
	}
	if err := opened.resolveRequest(ctx, request); err != nil {
		opened.Close()
		return nil, err
	}
	return opened, nil
}

func (b *Bisector) resolveRequest(ctx context.Context, request *Request) (err error) {
	spec := &request.Spec
	if spec.Environment.With, err = b.runner.Pin(ctx, spec.Environment.With, request.Progress); err != nil {
		return err
	}
	if spec.Limits.Trusted, err = b.runner.Trusts(*spec); err != nil || request.Repo == "" {
		return err
	}
	repo, subfolder, err := b.runner.History(ctx, request.Repo, request.Progress)
	if err == nil {
		b.Git, b.Source = repo, trial.Source{Address: repo.Address, Subfolder: subfolder}
	}
	return err
}

// Close closes the connections of a Bisector from Open, and prunes the cache for as long as the budget lasts.
func (b *Bisector) Close() {
	if b.deadline.IsZero() {
		b.runner.Close()
		return
	}
	ctx, cancel := context.WithDeadline(context.Background(), b.deadline)
	defer cancel()
	b.runner.CloseWithin(ctx)
}

// Bisect runs a request.
func (b *Bisector) Bisect(ctx context.Context, request Request) (*schemas.Bisection, error) {
	found, err := b.Find(ctx, request)
	if err != nil {
		return nil, err
	}
	return found.Result, nil
}

// Found is a search's result, with the finding that it was made from. The finding is empty if no trial was started.
type Found struct {
	bisection.Outcome
	Result *schemas.Bisection
}

// Find is Bisect for a caller that also needs the finding.
func (b *Bisector) Find(ctx context.Context, request Request) (*Found, error) {
	if request.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, request.Budget, bisection.ErrBudget)
		defer cancel()
	}
	q, err := b.searchQuestion(ctx, request)
	if err != nil && errors.Is(context.Cause(ctx), bisection.ErrBudget) {
		return &Found{Result: finding.NotStarted(b.Bundle.Digest)}, nil
	} else if err != nil {
		return nil, err
	}
	record, err := b.openRecord(ctx, request)
	if err != nil {
		return nil, err
	}
	trials := b.labFor(q, request, record)
	listener := &listener{ctx: ctx, request: request, q: q, reader: b.reader}
	found, err := (&bisection.Search{Question: q, Lab: trials, Listener: listener}).Run(ctx)
	trials.Close()
	if err != nil || found.Unfinished {
		record.Keep()
	} else {
		record.Finish()
	}
	if failed, is := errors.AsType[*bisection.TrialError](err); is {
		subject, version := finding.Name(failed.Trial)
		return nil, fmt.Errorf("trying %s %s: %w", subject, version, err)
	} else if err != nil {
		return nil, err
	}
	result := finding.Result(found, q)
	result.Digest, result.Functions = b.Bundle.Digest, listener.changedFunctions(found.Finding)
	return &Found{found, result}, addGrowth(ctx, b.World, found.Finding, result, request.Progress)
}

// searchQuestion is Question, plus the preparation that only a search needs.
// A symptom has no traceback, so the code is profiled and the busiest libraries are searched first.
func (b *Bisector) searchQuestion(ctx context.Context, request Request) (*question.Question, error) {
	code := trial.CodeOf(b.Bundle)
	if code.Symptom != nil && len(code.Failure.Frames) == 0 && request.Package == "" && request.Versions == nil && request.Images == nil && request.GoodEnv == nil {
		functions, err := profile(ctx, b.World, request.Spec, trial.Progress{Step: request.Progress.Step})
		if err != nil {
			return nil, err
		}
		code.Failure.Frames = measure.Busiest(functions)
	}
	q, err := b.Question(ctx, code, request)
	if err == nil && !code.Symptom.Compares() {
		q.Cuts = slowcells.Cuts(ctx, code)
	}
	return q, err
}

// Question returns the question for a request. It runs no trial, and the result is valid until the context ends.
func (b *Bisector) Question(ctx context.Context, code *trial.Code, request Request) (*question.Question, error) {
	c := catalog.New(ctx, b.World, code, request.Spec, request.Pre)
	var repository *catalog.Repository
	if request.Repo != "" {
		repository = c.Repository(b.Git, b.Source)
	}
	return question.New(code, c, repository, request.Flags)
}

func (b *Bisector) labFor(q *question.Question, request Request, record *lab.Record) *lab.Lab {
	// Any value other than the reporter's marks a change, but only the old value counts as a fix.
	runner := measure.Wrap(b.World, b.Bundle.Symptom)
	if q.FindFix {
		runner = oldvalue.Around(b.World, b.Bundle)
	}
	slots := q.Catalog.Machine.Capacity
	if request.Progress.Output != nil { // only the run that is being waited for can show its output
		slots = 1
	}
	return lab.New(runner, lab.Options{Jobs: request.Jobs, Capacity: slots, Exclusive: b.Bundle.Symptom.Compares(), Record: record, Progress: request.Progress})
}

// openRecord returns the record from which the request resumes, or nil if it cannot have one.
func (b *Bisector) openRecord(ctx context.Context, request Request) (*lab.Record, error) {
	if b.Records == "" {
		return nil, nil
	}
	digests, known := request.imageDigests(ctx, b.Bundle)
	if !known {
		return nil, nil
	}
	asked := []any{request.Flags, request.Pre, b.Source}
	return lab.OpenRecord(b.Records, lab.Search{Digest: b.Bundle.Digest, Base: request.Spec, Wheels: request.Versions, Installed: digests, Question: asked})
}

// imageDigests returns the digests that the search's image tags point to now, since its record is valid only for those.
// known is false if this machine cannot query their registry.
func (r Request) imageDigests(ctx context.Context, b *schemas.Inspection) (digests map[string]string, known bool) {
	for _, ref := range append(slices.Clone(r.Images), r.Spec.Environment.Image) {
		isCaptured := ref == trial.Captured
		if isCaptured {
			ref, _ = trial.CapturedImage(b.Fingerprint) // the first trial reports any error
		}
		if ref == "" || strings.Contains(ref, "@") {
			continue
		}
		found, err := image.Find(ctx, ref, isCaptured)
		if err != nil {
			return nil, false
		}
		if digests == nil {
			digests = map[string]string{}
		}
		digests[ref] = found.Digest
	}
	return digests, true
}
