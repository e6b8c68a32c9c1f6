package point

import (
	"fmt"
	"path"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Position is where a run stands relative to the failure point.
type Position struct {
	run    total
	frames []schemas.Frame
	point  schemas.Point
	// measuredHere means that the failure point was measured on this machine, so its time and steps are comparable.
	measuredHere bool
}

// Locate compares a run with its spec's failure point or, if there is none, with the one from the bundle's check.
func Locate(spec trial.Spec, code *trial.Code, counts journal.Counts) Position {
	p := Position{measuredHere: spec.Point != nil}
	switch {
	case spec.Point != nil:
		p.point = *spec.Point
	case spec.Code == nil && code.Check != nil && code.Check.Point != nil:
		p.point = *code.Check.Point
	case len(code.Cells) > 0 && code.Failure.Kind == schemas.Exception && !code.HasNote(schemas.NoteLate):
		p.point.Seconds = code.Cells[len(code.Cells)-1].Seconds
	default:
		p.point.Seconds = unknownSeconds
	}
	p.frames, _ = Frames(code)
	p.run = add(counts, p.point.OtherPrograms)
	p.run.Rows = p.run.Rows[:min(len(p.run.Rows), len(p.frames))]
	// A program with a temporary file in its arguments cannot be recognized in another run, so its count is added to the failure point.
	isOther := func(process journal.ProcessCounts) bool {
		return slices.Contains(p.point.OtherPrograms, uint32(process.Program))
	}
	if at := p.run.statement(); at >= 0 && at < len(p.point.Completed) && !slices.ContainsFunc(counts.Processes, isOther) {
		p.point.Completed = slices.Clone(p.point.Completed)
		p.point.Completed[at] += p.point.OthersCompleted
	}
	return p
}

// unknownSeconds is longer than any run.
const unknownSeconds = 1e9

// before returns how often a row had completed at the failure, and whether that is known.
func (p Position) before(at int) (float64, bool) {
	if at < len(p.point.Completed) {
		return float64(max(0, p.point.Completed[at])), true
	}
	return 0, p.run.Rows[at].Role == journal.CountedStatement && p.run.Rows[at].Repeats == 0
}

// reaches reports whether a row has started the execution that failed, or any execution if it is not known which failed.
func (p Position) reaches(at int) bool {
	before, _ := p.before(at)
	return p.run.Rows[at].Begun > before
}

// passes reports whether a row is known to have completed the execution that failed.
func (p Position) passes(at int) bool {
	before, known := p.before(at)
	return known && p.run.Rows[at].Completed > before
}

// statements returns the indexes of the statements, outermost first.
func (p Position) statements() (positions []int) {
	for at, row := range p.run.Rows {
		if row.Role == journal.CountedStatement {
			positions = append(positions, at)
		}
	}
	return positions
}

// repeatedCall returns the index of the function that the innermost statement calls in a loop of its own, or -1.
func (p Position) repeatedCall() int {
	return slices.IndexFunc(p.run.Rows, func(row journal.Row) bool { return row.Role == journal.CountedFunction && row.Repeats > 0 })
}

// Missed says how a run is known not to have reached the failure point. Otherwise its Kind is empty. NoteNotCalled means that the
// calling statement completed without calling the function, as when a release does not use a callback.
func (p Position) Missed() schemas.Note {
	statements := p.statements()
	if statements == nil || p.run.Uncounted > 0 {
		return schemas.Note{}
	}
	if p.reaches(statements[len(statements)-1]) {
		if call := p.repeatedCall(); call >= 0 && p.run.Rows[call].Begun > 0 && !p.reaches(call) {
			return p.tooFew(call, p.frames[call].Function+"()")
		}
		return schemas.Note{}
	}
	nth := slices.IndexFunc(statements, func(at int) bool { return !p.reaches(at) })
	at := statements[nth]
	switch row, frame := p.run.Rows[at], p.frames[at]; {
	case row.Begun > 0:
		return p.tooFew(at, p.place(at))
	case row.Calls > 0 || frame.Function == "<module>":
		return schemas.Note{Kind: schemas.NoteSkipped, Text: p.place(at) + ", which failed for the reporter, did not run"}
	}
	note := schemas.Note{Kind: schemas.NoteSkipped, Text: fmt.Sprintf("nothing called %s(), which failed at %s", p.frames[at].Function, p.place(at))}
	if nth > 0 && p.run.Rows[statements[nth-1]].Completed > 0 {
		note.Kind = schemas.NoteNotCalled
	}
	return note
}

func (p Position) tooFew(at int, what string) schemas.Note {
	before, _ := p.before(at)
	return schemas.Note{
		Kind: schemas.NoteSkipped,
		Text: fmt.Sprintf("%s ran only %s, and the failure occurs on execution %d", what, times(p.run.Rows[at].Begun), clampCount(before)+1),
	}
}

func times(count float64) string {
	if count == 1 {
		return "once"
	}
	return english.Plural(clampCount(count), "time", "")
}

// place names a statement.
func (p Position) place(at int) string {
	where := path.Base(p.frames[at].File)
	if cell := p.frames[at].Cell; cell != 0 {
		where = fmt.Sprint("cell ", cell)
	}
	return fmt.Sprintf("line %d of %s", clampCount(p.run.Rows[at].Line), where)
}

// passed returns the index of the innermost statement that has completed the execution that failed, or -1.
func (p Position) passed() int {
	if p.Missed().Kind == schemas.NoteSkipped {
		return -1
	}
	for _, at := range slices.Backward(p.statements()) {
		if p.passes(at) {
			return at
		}
	}
	return -1
}

// GotPast reports whether the counts show that a run got past the failure, whatever happened later.
func (p Position) GotPast() bool {
	call := p.repeatedCall()
	return p.passed() >= 0 || call >= 0 && p.passes(call) || p.isFarInLibrary()
}

// isFarInLibrary reports whether a function in the traceback has returned so many more times than at
// the failure that its loop must be past it.
func (p Position) isFarInLibrary() bool {
	at, isNearest := p.returningFunction()
	if statement := p.run.statement(); at < 0 || !isNearest || statement >= 0 && !p.reaches(statement) {
		return false
	}
	before, _ := p.before(at)
	return p.run.Rows[at].BeforeRaise >= margins[1].factor*(before+1)
}

// HasRaised reports whether the failing statement has raised, or the function whose returns are counted instead of it. Even if the run
// continues, that may be the captured failure: a pool can delay an error until its other tasks end.
func (p Position) HasRaised() bool {
	statement := p.run.statement()
	function, _ := p.returningFunction()
	return statement >= 0 && p.run.Rows[statement].Raised > 0 || function >= 0 && p.passed() < 0 && p.run.Rows[function].Raised > 0
}

// HasReturned reports whether one of the user's statements has completed the execution that failed.
func (p Position) HasReturned() bool { return p.passed() >= 0 && !p.HasRaised() }

// SameExecution takes a run that failed in the captured statement, and reports whether that was on the same call or iteration.
// Workers take tasks in any order, so for them the counts only have to be of similar size.
func (p Position) SameExecution(inWorker bool) bool {
	at := p.run.statement()
	if at < 0 || p.run.Uncounted > 0 {
		return true
	}
	row := p.run.Rows[at]
	before, known := p.before(at)
	switch parallel := inWorker || row.Completed > row.BeforeRaise; {
	case !known:
		return true
	case parallel:
		return row.Completed < margins[0].factor*(before+1)
	}
	return p.Missed().Kind != schemas.NoteSkipped && !p.GotPast()
}

// IsWorking reports whether the run has made progress recently.
func (p Position) IsWorking() bool { return p.run.isWorking() }

// AvoidedHang reports whether the failing release was stuck at its time limit, and this run is not.
func (p Position) AvoidedHang() bool { return p.measuredHere && p.point.Stuck && p.IsWorking() }

// NeedsPoint reports whether measuring the failure point on this machine could change the verdict of a finished run.
func (p Position) NeedsPoint() bool {
	at, call := p.run.statement(), p.repeatedCall()
	if p.measuredHere || at < 0 || p.run.Uncounted > 0 || p.run.Rows[at].Begun == 0 || p.run.Rows[at].Repeats == 0 && call < 0 {
		return false
	}
	return p.point.Completed == nil || p.Missed().Kind != ""
}

// RunsLong reports whether a run with no failure point from this machine has spent so long in the failing statement that it needs one.
func (p Position) RunsLong() bool {
	const leastSeconds, factor = 5, 3
	at := p.run.statement()
	if p.measuredHere || p.run.Started == 0 || at >= 0 && p.run.Rows[at].Begun == 0 || p.HasReturned() {
		return false
	}
	expected := p.point.Seconds
	if expected == unknownSeconds {
		expected = 0
	}
	return p.run.now-p.run.began() > max(leastSeconds, factor*expected)
}
