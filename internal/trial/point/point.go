// Package point compares how far a run got with the failure point: the same statement, on the same call or
// iteration, in the same test and program. It reads no file and starts no process.
//
// The failure point is measured in a run of the failing release. Without such a run, only a statement
// that runs once can be judged by its count.
package point

import (
	"cmp"
	"math"
	"slices"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Frames returns the frames whose progress is counted, outermost first, and the index at which each child process's
// traceback starts. It leaves out the cell that runs a command, which belongs to reprobox.
func Frames(code *trial.Code) (frames []schemas.Frame, starts []int) {
	failure := &code.Failure
	tracebacks, process := [][]schemas.Frame{failure.Frames}, failure.Process
	for _, wrapper := range failure.Wrappers {
		if wrapper.Process != process {
			tracebacks, process = slices.Insert(tracebacks, 0, wrapper.Frames), wrapper.Process
		}
	}
	for i, traceback := range tracebacks {
		if i > 0 {
			starts = append(starts, len(frames))
		}
		for _, frame := range traceback {
			if frame.Cell == 0 || code.Source.Kind != schemas.SourceCommand {
				frames = append(frames, frame)
			}
		}
	}
	return frames, starts
}

// Of returns the failure point of a run that reproduced a failure of the given kind, or nil if nothing was counted.
func Of(counts journal.Counts, kind string) *schemas.Point {
	if len(counts.Processes) == 0 {
		return nil
	}
	point := &schemas.Point{OtherPrograms: bystanders(counts, kind)}
	all := add(counts, point.OtherPrograms)
	failed, at := counts.Now, all.statement()
	switch point.Steps = clampCount(all.Steps); {
	case kind == schemas.Hang:
		failed, point.Stuck = all.LastWork, !all.isWorking()
	case kind == schemas.Exception && all.lastRaised() > 0:
		failed = all.lastRaised()
	}
	point.Seconds = math.Round(max(0, failed-all.began())*1000) / 1000
	// If the counts do not include the exception itself, they are incomplete.
	if all.Uncounted > 0 || kind == schemas.Exception && at >= 0 && all.Rows[at].Raised == 0 {
		return point
	}
	for _, row := range all.Rows {
		before := row.BeforeRaise
		if kind != schemas.Exception { // whatever it raised on the way was handled
			before = row.Completed
		}
		point.Completed = append(point.Completed, clampCount(before))
		point.Repeated = point.Repeated || row.Repeats > 0 && before > 0
	}
	if at >= 0 {
		point.OthersCompleted = clampCount(add(counts, nil).Rows[at].Completed - all.Rows[at].Completed)
	}
	return point
}

// clampCount converts a count to a bounded int, because untrusted code may have written it.
func clampCount(count float64) int {
	if count > 0 {
		return int(min(count, math.MaxInt32))
	}
	return 0
}

// bystanders returns the programs that ran the innermost statement without it raising or being interrupted.
func bystanders(counts journal.Counts, kind string) (programs []uint32) {
	at := add(counts, nil).statement()
	var raised, cutShort []uint32
	for _, process := range counts.Processes {
		if at < 0 || at >= len(process.Rows) || process.Rows[at].Begun == 0 {
			continue
		}
		row, program := process.Rows[at], uint32(process.Program)
		programs = append(programs, program)
		if row.Raised > 0 && kind == schemas.Exception {
			raised = append(raised, program)
		} else if row.Begun > row.Completed+row.Raised {
			cutShort = append(cutShort, program)
		}
	}
	failing := raised
	if failing == nil {
		failing = cutShort
	}
	if failing == nil {
		return nil
	}
	programs = slices.DeleteFunc(programs, func(program uint32) bool { return slices.Contains(failing, program) })
	return slices.Compact(slices.Sorted(slices.Values(programs)))
}

// total is the sum of several processes' counts. For a process that never raised, all completions count as BeforeRaise.
type total struct {
	journal.ProcessCounts
	now float64
}

// add sums the counts of a run's processes. From otherPrograms it takes only the outer statements, which wait for the innermost one.
func add(counts journal.Counts, otherPrograms []uint32) total {
	all := total{now: counts.Now}
	for _, process := range counts.Processes {
		all.Started, all.Uncounted = earliest(all.Started, process.Started), max(all.Uncounted, process.Uncounted)
		all.LastWork = max(all.LastWork, process.LastWork)
		all.Rows = append(all.Rows, make([]journal.Row, max(0, len(process.Rows)-len(all.Rows)))...)
		for i, row := range process.Rows {
			all.Rows[i].Role, all.Rows[i].Line, all.Rows[i].Repeats = row.Role, row.Line, row.Repeats
		}
		rows := process.Rows
		if slices.Contains(otherPrograms, uint32(process.Program)) {
			rows = rows[:min(len(rows), max(0, all.statement()))]
		} else {
			all.Steps, all.LastStep = all.Steps+process.Steps, max(all.LastStep, process.LastStep)
		}
		for i, row := range rows {
			addRow(&all.Rows[i], row)
		}
	}
	return all
}

func addRow(sum *journal.Row, row journal.Row) {
	if row.Raised == 0 {
		row.BeforeRaise = row.Completed
	}
	sum.Calls += row.Calls
	sum.Begun += row.Begun
	sum.Completed += row.Completed
	sum.Raised += row.Raised
	sum.BeforeRaise += row.BeforeRaise
	sum.FirstBegun, sum.FirstCompleted = earliest(sum.FirstBegun, row.FirstBegun), earliest(sum.FirstCompleted, row.FirstCompleted)
	sum.LastCompleted, sum.LastRaised = max(sum.LastCompleted, row.LastCompleted), max(sum.LastRaised, row.LastRaised)
}

// earliest ignores a time of zero, which means never.
func earliest(a, b float64) float64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// statement returns the index of the innermost statement, or -1 if the traceback has none of the user's code.
func (t total) statement() int {
	for at, row := range slices.Backward(t.Rows) {
		if row.Role == journal.CountedStatement {
			return at
		}
	}
	return -1
}

// began returns when the innermost statement first started, or else when the last cell did.
func (t total) began() float64 {
	if at := t.statement(); at >= 0 && t.Rows[at].FirstBegun > 0 {
		return t.Rows[at].FirstBegun
	}
	return t.Started
}

func (t total) lastRaised() (last float64) {
	for _, row := range t.Rows {
		last = max(last, row.LastRaised)
	}
	return last
}

// isRecent reports whether a time is in the last quarter of the run, or its last half second.
func (t total) isRecent(time float64) bool {
	return time > 0 && t.now-time <= max(0.5, (t.now-t.began())/4)
}

// isWorking reports whether a loop has advanced, or the innermost statement has completed, recently.
func (t total) isWorking() bool {
	at := t.statement()
	return t.isRecent(t.LastWork) || at >= 0 && t.isRecent(t.Rows[at].LastCompleted)
}
