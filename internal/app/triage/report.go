package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/evidence/issuetext"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/reproduce"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/dispatch"
	"github.com/reprobox/reprobox/schemas"
)

// This file makes a bundle for a report that has none, and then triages it.

// Report is one source to triage. Close it to free its bundle.
type Report struct {
	// Bundle is nil for a text report until a bundle has been made from it. Text is nil for a report that came with a bundle.
	Bundle *source.Source
	Text   *source.Text
	// textResult is the result of running the text's code, and saved is the file that stores it.
	textResult *textResult
	saved      stateFile
}

// textResult is saved for the next call, next to the bundle.
type textResult struct {
	schemas.Text
	// IsFinal has the same meaning as in reproduce.Result.
	IsFinal bool
}

// TextOptions holds the flags that add information to a text report.
type TextOptions struct {
	// AsOf replaces the report's date.
	AsOf time.Time
	// Expect and Error name the bug.
	Expect string
	Error  *issuetext.Error
}

// Open opens a bundle, an issue, a text file or a script. choose is passed to source.OpenReport.
func Open(ctx context.Context, name string, choose func([]source.Candidate) (int, error)) (*Report, error) {
	b, text, err := source.OpenReport(ctx, name, choose)
	if err != nil {
		return nil, err
	}
	return &Report{Bundle: b, Text: text}, nil
}

// Close frees the bundle.
func (r *Report) Close() {
	if r.Bundle != nil {
		_ = r.Bundle.Close()
	}
}

// FileName is the name that the bundle has, or would have.
func (r *Report) FileName() string {
	if r.Text != nil {
		return r.Text.FileName
	}
	return r.Bundle.FileName
}

// issue returns the URL of the report's issue, or "".
func (r *Report) issue() string {
	switch {
	case r.Text != nil && r.Text.Kind == source.Issue:
		return r.Text.Address
	case r.Text == nil && r.Bundle.Kind == source.Issue:
		return r.Bundle.Address
	}
	return ""
}

// Triage runs the remaining steps. An error says nothing about the bug, and repeating the call resumes the work.
func (r *Report) Triage(ctx context.Context, options Options) (*schemas.Triage, error) {
	deadline := time.Now().Add(cmp.Or(options.Search.Budget, defaultBudget))
	if err := options.Search.Validate(); err != nil {
		return nil, err
	}
	if r.Text != nil && r.textResult == nil {
		limited, cancel := context.WithDeadlineCause(ctx, deadline, errBudget)
		defer cancel()
		if err := r.read(limited, options); err != nil && errors.Is(context.Cause(limited), errBudget) {
			return notStarted(), nil
		} else if err != nil {
			return nil, err
		}
	}
	result, description := &schemas.Triage{}, schemas.Description{}
	if r.Bundle != nil {
		var err error
		options.Search.Budget = max(time.Millisecond, time.Until(deadline))
		if result, err = run(ctx, r.Bundle.Bundle, options); err != nil {
			return nil, err
		}
		description = r.Bundle.Description
	}
	if r.textResult != nil {
		if result.Text = new(r.textResult.Text); result.Unfinished == nil && !options.KeepsFinished {
			r.saved.remove()
		}
	}
	Answer(result, description)
	return result, nil
}

// notStarted is the result of a report that the budget left no time for.
func notStarted() *schemas.Triage {
	result := &schemas.Triage{Unfinished: []string{"replay", "newest", "bisect", "fix"}}
	Answer(result, schemas.Description{})
	return result
}

// read makes a bundle from the text, unless an earlier call has saved one.
func (r *Report) read(ctx context.Context, options Options) (err error) {
	spec := options.Search.Spec
	if r.saved, err = stateFileFor(options.KeepsFinished, r.Text, options.TextOptions, options.Search.Package, spec.Key()); err != nil {
		return err
	}
	if earlier := new(textResult); r.saved.read(earlier) {
		if made, err := bundle.Open(r.saved.bundle()); err == nil || earlier.Reproduces.Answer != schemas.Yes {
			r.adopt(earlier, made)
			return nil
		}
	}
	options.Step("Running the code in the report")
	spec.Environment.With = nil
	result, err := r.reproduce(ctx, options, spec, false)
	// The bug may not have been released yet, so try the --with changes too.
	if err == nil && result.Contents == nil && options.Search.Spec.Environment.With != nil {
		result, err = r.reproduce(ctx, options, options.Search.Spec, false)
	}
	if err != nil {
		return err
	}
	var made *bundle.Bundle
	if result.Contents != nil {
		if made, err = pack(*result.Contents); err != nil {
			return err
		}
	}
	r.adopt(&textResult{result.Text, result.IsFinal}, made)
	if made != nil {
		err = made.Save(r.saved.bundle())
	}
	if err != nil || !result.IsFinal {
		return err
	}
	return r.saved.write(r.textResult)
}

func (r *Report) adopt(found *textResult, made *bundle.Bundle) {
	if r.textResult = found; made != nil {
		r.Bundle = &source.Source{Bundle: made, Kind: source.Made, Address: r.Text.Address, FileName: r.Text.FileName}
	}
}

// reproduce runs the code in the opening post. If that does not reproduce the failure, it adds the author's replies.
func (r *Report) reproduce(ctx context.Context, options Options, spec trial.Spec, onNewest bool) (*reproduce.Result, error) {
	empty, err := pack(reproduce.Empty())
	if err != nil {
		return nil, err
	}
	defer empty.Close()
	world, err := dispatch.New(empty)
	if err != nil {
		return nil, err
	}
	defer world.CloseWithin(ctx)
	request := reproduce.Request{
		Name: r.publicName(), Package: options.Search.Package, Project: cmp.Or(r.Text.Project, projectOf(options.Search.Repo)),
		Date: cmp.Or(options.AsOf, r.Text.Created), Expect: options.Expect, Error: options.Error, OnNewest: onNewest,
		Spec: spec, Progress: options.Search.Progress,
	}
	request.Report = r.parse(r.Text.Body)
	reader := pyreader.New(request.Report.Python)
	result, err := reproduce.Run(ctx, world, reader, request)
	if err != nil || result.Contents != nil || r.Text.Replies == nil {
		return result, err
	}
	request.Report = r.parse(r.Text.Body + "\n\n# Replies\n\n" + strings.Join(r.Text.Replies, "\n\n# Reply\n\n"))
	return reproduce.Run(ctx, world, reader, request)
}

// publicName returns a name for the report that contains no local path.
func (r *Report) publicName() string {
	return cmp.Or(r.issue(), strings.TrimSuffix(r.Text.FileName, bundle.Suffix))
}

// projectOf returns the URL or path given with --repo, with "." replaced by the working directory.
func projectOf(repo string) string {
	if repo == "." {
		repo, _ = os.Getwd() // on an error, the text alone must identify the package
	}
	return strings.TrimRight(repo, `/\`)
}

// parse masks the keys and passwords that people paste by mistake, so that no bundle or comment repeats them.
func (r *Report) parse(body string) *issuetext.Report {
	masker := redact.New(redact.Identity{})
	masker.LearnSecrets(body)
	body = masker.Included(body)
	switch {
	case r.Text.IsScript:
		return issuetext.ReadScript(body)
	case r.Text.Kind == source.File:
		return issuetext.ReadFile(body)
	}
	return issuetext.Read(masker.Included(r.Text.Title), body)
}

// pack makes and signs a bundle. It first masks names that identify this machine in the text that the run produced.
func pack(contents bundle.Contents) (*bundle.Bundle, error) {
	key, err := trust.OwnKey()
	if err != nil {
		return nil, err
	}
	d := &contents.Description
	for _, part := range []any{&d.Failure, &d.Fingerprint, &d.Notes} {
		redact.Strings(part, redact.Here().Text)
	}
	made, err := bundle.New(contents, key)
	if err != nil {
		return nil, fmt.Errorf("making the bundle: %w", err)
	}
	return made, nil
}

// Save writes a bundle that was made from a text into a folder, and notes its file in the result.
func (r *Report) Save(folder string, result *schemas.Triage) error {
	if r.Text == nil || r.Bundle == nil || result.Text == nil {
		return nil
	}
	file, err := r.Bundle.KeepIn(folder)
	if err == nil {
		r.Bundle.Kind, r.Bundle.Address, result.Text.Bundle = source.File, file, file
	}
	return err
}
