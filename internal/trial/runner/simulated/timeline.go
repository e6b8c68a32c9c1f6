package simulated

import (
	"math"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/internal/trial/point"
	"github.com/reprobox/reprobox/schemas"
)

// This file simulates a run over time, and the progress counts that the runner would record.

const (
	timeLimit      = 10 * time.Minute
	stepsPerSecond = 20
	// epoch is when every run starts. A time of zero would mean never.
	epoch = 1e9
)

// delay is a loop in fit() that some runs go through before anything else.
type delay struct {
	conditions []func(process) bool
	seconds    float64
}

// timeline describes the call of fit(). Its loop advances for `working` seconds, and the call ends after `lasting` seconds.
type timeline struct {
	begins           bool
	working, lasting float64
	// failure is the run's failure, or nil. returns means that the call returns, so any failure comes after it.
	failure *schemas.Failure
	returns bool
}

func allHold(conditions []func(process) bool, p process) bool {
	return !slices.ContainsFunc(conditions, func(holds func(process) bool) bool { return !holds(p) })
}

func (w *World) timelineOf(p process) timeline {
	c := timeline{failure: w.failure(p)}
	if c.begins = c.failure == nil || c.failure.Frames[0].Line == callLine; !c.begins {
		return c
	}
	applies := func(b bug) bool { return allHold(b.conditions, p) }
	if slices.ContainsFunc(w.skips, applies) {
		return timeline{}
	}
	for _, d := range w.delays {
		if allHold(d.conditions, p) {
			c.working += d.seconds
		}
	}
	c.lasting = c.working
	switch later := slices.IndexFunc(w.later, applies); {
	case slices.ContainsFunc(w.hangs, applies):
		c.failure, c.lasting = nil, math.Inf(1)
	case c.failure != nil:
	case w.endless:
		c.working, c.lasting = math.Inf(1), math.Inf(1)
	case later >= 0:
		c.failure, c.returns = exception(w.later[later].kind, w.later[later].message), true
		c.failure.Frames = []schemas.Frame{cellFrame(laterLine, "report()")}
	default:
		c.returns = true
	}
	return c
}

// countsAt returns what the runner has counted after so many seconds.
func (c timeline) countsAt(seconds float64) journal.Counts {
	header := journal.CountsHeader{Started: epoch}
	statement := journal.Row{Role: journal.CountedStatement, Line: callLine, Calls: 1}
	if worked := min(seconds, c.working); worked > 0 {
		header.Steps, header.LastStep, header.LastWork = worked*stepsPerSecond, epoch+worked, epoch+worked
	}
	if c.begins {
		statement.Begun, statement.FirstBegun = 1, epoch
	}
	if ended := epoch + c.lasting; c.begins && seconds >= c.lasting && c.returns {
		statement.Completed, statement.FirstCompleted, statement.LastCompleted = 1, ended, ended
	} else if c.begins && seconds >= c.lasting {
		statement.Raised, statement.LastRaised = 1, ended
	}
	return journal.Counts{Now: epoch + seconds, Processes: []journal.ProcessCounts{{CountsHeader: header, Rows: []journal.Row{statement}}}}
}

// follow advances time until the run ends, is stopped or reaches its time limit, and records the result in seen.
func (c timeline) follow(spec trial.Spec, code *trial.Code, seen *trial.Observation) {
	seen.Allowed.Time = timeLimit + point.TimeToClear(spec.Point, spec.Margin)
	seconds := 0.0
	for seconds < c.lasting && seen.Limit == "" {
		seconds = min(seconds+max(0.25, seconds/10), c.lasting)
		switch {
		case seconds == c.lasting:
		case oracle.ShouldStop(spec, code, c.countsAt(seconds)):
			seen.Limit = oracle.Stopped
		case seconds >= seen.Allowed.Time.Seconds():
			seen.Limit = "time"
		}
	}
	seen.Counts, seen.Seconds = c.countsAt(seconds), seen.Seconds+seconds
	ended := trial.Process{Cell: len(code.Cells), Outcome: schemas.CellOK, Done: true, Exception: c.failure}
	if seen.Limit != "" {
		ended = trial.Process{Cell: ended.Cell, Death: &schemas.Failure{Kind: schemas.Death, Type: "SIGKILL", Cell: ended.Cell}}
	} else if c.failure != nil {
		ended.Outcome = schemas.CellFailed
	}
	seen.Processes = []trial.Process{ended}
}
