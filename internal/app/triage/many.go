package triage

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/reprobox/reprobox/internal/app/publish"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file triages several reports, independently of each other.

// ManyOptions holds the flags of `reprobox triage` for several sources.
type ManyOptions struct {
	// Options apply to each report, but the budget is shared. The changes in With are tried on each report after its triage.
	Options
	// Machines are the --on targets. Jobs is how many reports each machine works on at once, or zero for the default.
	Machines []string
	Jobs     int
	// Folder, if not empty, receives the bundles that are made from text reports.
	Folder     string
	Publishing publish.ResultOptions
	// Started is called at the start of each turn, and Finished with each result. Both are called from several goroutines.
	Started  func(name string)
	Finished func(schemas.TriagedReport)
}

// job is the work on one source.
type job struct {
	schemas.TriagedReport
	// report is nil until it has been opened.
	report *Report
}

const reportsOnSlurm = 3

// ErrNotPosted means that some result could not be published. The table has the reason.
var ErrNotPosted = errors.New("some results could not be posted or recorded")

// RunMany triages several sources. An error in one source is stored in the result. The result is also returned with ErrNotPosted.
func RunMany(ctx context.Context, names []string, options ManyOptions) (*schemas.Triages, error) {
	deadline := time.Now().Add(cmp.Or(options.Search.Budget, defaultBudget))
	assigned, err := options.assignMachines(names)
	if err != nil {
		return nil, err
	}
	removeUnused()
	jobs := make([]*job, len(names))
	for i, name := range names {
		jobs[i] = &job{TriagedReport: schemas.TriagedReport{Source: name, Triage: *notStarted()}}
		defer jobs[i].close()
	}
	var machines sync.WaitGroup
	for machine, positions := range assigned {
		workers := cmp.Or(options.Jobs, 1)
		if target.IsBatch(machine) {
			workers = cmp.Or(options.Jobs, reportsOnSlurm)
		}
		machines.Go(func() {
			shareTime(ctx, positions, workers, deadline, func(i int, limit time.Duration) bool { return jobs[i].takeTurn(ctx, options, machine, limit) })
		})
	}
	machines.Wait()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	result := &schemas.Triages{Reports: []schemas.TriagedReport{}, Duplicates: duplicates(jobs)}
	for _, j := range jobs {
		if j.With == nil && options.Search.Spec.Environment.With != nil {
			j.With = &schemas.Candidate{Change: schemas.Unknown, Reason: cmp.Or(j.Error, budgetRanOut)}
		}
		if publishErr := j.publish(ctx, options); publishErr != nil {
			j.Error, err = publishErr.Error(), ErrNotPosted
		}
		result.Reports = append(result.Reports, j.TriagedReport)
	}
	return result, err
}

func (m ManyOptions) assignMachines(names []string) (map[string][]int, error) {
	machines := m.Machines
	if len(machines) == 0 {
		machines = []string{""}
	}
	for _, machine := range machines {
		m.Search.Spec.On = machine
		if err := m.Search.Validate(); err != nil {
			return nil, err
		}
	}
	earlier := map[string]string{}
	if len(machines) == 1 {
		return assign(names, machines, earlier), nil
	}
	file, err := stateFileFor(true, "machines")
	if err != nil {
		return nil, err
	}
	file.read(&earlier)
	assigned := assign(names, machines, earlier)
	return assigned, file.write(earlier)
}

func (j *job) close() {
	if j.report != nil {
		j.report.Close()
	}
}

// takeTurn works on a report for some time, and reports whether nothing is left to do.
func (j *job) takeTurn(ctx context.Context, many ManyOptions, machine string, limit time.Duration) bool {
	many.Started(j.Source)
	options := many.Options
	options.Search.Spec.On, options.Search.Budget, options.KeepsFinished = machine, limit, true
	finished, err := j.work(ctx, options)
	if err != nil {
		j.Error, finished = err.Error(), true
	}
	if err != nil && j.Replay == nil && j.Text == nil {
		failed := unknown("The report could not be triaged: " + j.Error)
		j.Triage = schemas.Triage{Reproduces: failed, Since: failed, Fixed: failed}
	}
	if finished && ctx.Err() == nil {
		many.Finished(j.TriagedReport)
	}
	return finished
}

func (j *job) work(ctx context.Context, options Options) (finished bool, err error) {
	deadline := time.Now().Add(options.Search.Budget)
	if j.report == nil {
		if j.report, err = Open(ctx, j.Source, func(all []source.Candidate) (int, error) { return len(all) - 1, nil }); err != nil {
			return false, err
		}
	}
	var changes []trial.Change
	changes, options.Search.Spec.Environment.With = options.Search.Spec.Environment.With, nil
	if j.Unfinished != nil {
		result, err := j.report.Triage(ctx, options)
		if err != nil {
			return false, err
		}
		j.Triage, j.Title = *result, j.report.title()
	}
	if j.Unfinished != nil || changes == nil {
		return j.Unfinished == nil, nil
	}
	limited, cancel := context.WithDeadlineCause(ctx, deadline, errBudget)
	defer cancel()
	options.Search.Spec.Environment.With = changes
	if j.With, err = j.report.checkCandidate(limited, &j.Triage, options); err != nil && errors.Is(context.Cause(limited), errBudget) {
		return false, nil
	}
	return true, err
}

func (r *Report) title() string {
	switch {
	case r.textResult != nil && r.textResult.Title != "":
		return r.textResult.Title
	case r.Bundle != nil:
		return report.Title(r.Bundle.Inspection)
	}
	return ""
}

// publish saves a bundle that was made from a text, and records or posts the result as the flags ask, unless nothing has run.
func (j *job) publish(ctx context.Context, options ManyOptions) (err error) {
	if j.report == nil || j.Error != "" || slices.Contains(j.Unfinished, "replay") {
		return nil
	}
	if options.Folder != "" {
		if err := j.report.Save(options.Folder, &j.Triage); err != nil {
			return err
		}
	}
	publishing := options.Publishing
	publishing.Comment = publishing.Comment && j.report.issue() != ""
	// A result that is incomplete because of this machine or the budget must not replace an earlier comment.
	publishing.OnlyChanges, publishing.OnlyFirst = true, j.Unfinished != nil || !j.report.isConclusive(&j.Triage)
	j.Comment, err = j.report.Publish(ctx, &j.Triage, publishing)
	return err
}

// isConclusive reports whether the answers follow from the report itself, and not from a problem on this machine.
func (r *Report) isConclusive(t *schemas.Triage) bool {
	if t.Replay == nil {
		return r.textResult != nil && r.textResult.IsFinal
	}
	return t.Replay.Verdict != schemas.Inconclusive && !slices.ContainsFunc(t.Newest, isUntested)
}
