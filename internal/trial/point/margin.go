package point

import (
	"fmt"
	"time"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// This file decides when a run that is still in progress is safely past the failure.

// margin is how far past the failure point a run must be.
type margin struct {
	// factor multiplies the point's counts and its time.
	factor float64
	// countedSeconds is the minimum run time if the failing statement or function is seen to complete, and timedSeconds otherwise.
	countedSeconds, timedSeconds float64
}

// margins has an entry for each Spec.Margin from 1 up. Each is used to confirm a result from the previous one.
var margins = [...]margin{{3, 1, 2}, {10, 5, 20}, {30, 15, 60}, {100, 45, 180}}

// WidestMargin is the highest level.
const WidestMargin = len(margins)

func marginOf(level int) margin { return margins[min(max(level, 1), WidestMargin)-1] }

// TimeToClear estimates the extra time that a run needs to get past a failure point by a margin.
func TimeToClear(point *schemas.Point, level int) time.Duration {
	if point == nil {
		return 0
	}
	return time.Duration(2 * marginOf(level).factor * point.Seconds * float64(time.Second))
}

// SafelyPast describes how far a run is past the failure, or returns "" if that is less than the margin. A
// failure point from another machine needs the next wider margin.
func (p Position) SafelyPast(level int) string {
	if !p.measuredHere {
		level++
	}
	return p.clears(marginOf(level))
}

// PastAtLimit is SafelyPast for a run that has hit its limit. It cannot run longer, so only the narrowest margin's time is required.
func (p Position) PastAtLimit(level int) string {
	m := marginOf(level)
	m.countedSeconds, m.timedSeconds = 0, margins[0].timedSeconds
	if evidence := p.clears(m); evidence != "" || p.measuredHere || p.HasRaised() {
		return evidence
	}
	// A time from another machine is less reliable, so the wider factor applies.
	at, elapsed := p.run.statement(), p.run.now-p.run.began()
	advances := p.run.Steps >= margins[1].factor && p.run.isRecent(p.run.LastStep)
	if at >= 0 && p.run.isRecent(p.run.Rows[at].LastCompleted) {
		advances = true
	}
	if call, _ := p.returningFunction(); call >= 0 && !p.passes(call) {
		return ""
	}
	if !advances || p.Missed().Kind != "" || elapsed < max(m.timedSeconds, margins[1].factor*p.point.Seconds) {
		return ""
	}
	return fmt.Sprintf("it was still working after %s, and the reporter's run failed within %s", seconds(elapsed), seconds(p.point.Seconds))
}

func (p Position) clears(m margin) string {
	if p.HasRaised() {
		return ""
	}
	if at := p.passed(); at >= 0 {
		return p.statementClears(at, m)
	}
	// The failing statement has not returned, so its loop is inside a library.
	at := p.run.statement()
	if !p.measuredHere || at >= 0 && p.run.Uncounted == 0 && !p.reaches(at) || !p.run.isWorking() {
		return ""
	}
	elapsed := p.run.now - p.run.began()
	if at, isNearest := p.returningFunction(); at >= 0 {
		row := p.run.Rows[at]
		before, _ := p.before(at)
		isFar := row.Completed >= m.factor*(before+1)
		switch {
		case isFar && isNearest && elapsed >= m.countedSeconds && p.run.isRecent(row.LastCompleted):
			return fmt.Sprintf("%s() had returned %s, and the failing release fails in call %d", p.frames[at].Function, times(row.Completed), clampCount(before)+1)
		case !isFar && !p.loopEnded(row, m):
			return ""
		}
	}
	if p.run.Steps < m.factor*float64(p.point.Steps+1) || !p.run.isRecent(p.run.LastStep) || elapsed < max(m.timedSeconds, m.factor*p.point.Seconds) {
		return ""
	}
	return fmt.Sprintf("its loop was still advancing after %s, and the failing release fails within %s", seconds(elapsed), seconds(p.point.Seconds))
}

// statementClears requires extra executions of a repeated statement, because another release may process the data in a different order.
func (p Position) statementClears(at int, m margin) string {
	row := p.run.Rows[at]
	before, _ := p.before(at)
	since := p.run.now - row.FirstCompleted
	switch {
	case since < m.countedSeconds:
		return ""
	case row.Repeats == 0:
		return fmt.Sprintf("%s had completed %s earlier", p.place(at), seconds(since))
	case row.Completed < m.factor*(before+1) && m.countedSeconds > 0 && !p.loopEnded(row, m):
		return ""
	}
	return fmt.Sprintf("%s had completed %s, and the failing release fails on execution %d", p.place(at), times(row.Completed), clampCount(before)+1)
}

// loopEnded reports whether a row last completed so long ago that its loop must be over.
func (p Position) loopEnded(row journal.Row, m margin) bool {
	expected := p.point.Seconds
	if !p.measuredHere && p.point.Completed == nil {
		expected = 0
	}
	return p.run.now-row.LastCompleted > max(m.countedSeconds, m.factor*expected)
}

// returningFunction returns the index of the traceback's outermost function that has returned, or -1. isNearest means that all
// functions above it have been called too, so it is not merely being called on the way to them.
func (p Position) returningFunction() (position int, isNearest bool) {
	isNearest = true
	for at, row := range p.run.Rows {
		before, known := p.before(at)
		switch {
		case row.Role != journal.CountedFunction || !known:
		case row.Begun == 0:
			isNearest = false
		case row.Completed > 0 || before > 0:
			return at, isNearest
		}
	}
	return -1, false
}

func seconds(amount float64) string {
	const inWhole = 10
	if amount < inWhole {
		return fmt.Sprintf("%.1f s", max(0.1, amount))
	}
	return fmt.Sprintf("%.0f s", amount)
}
