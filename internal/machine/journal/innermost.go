package journal

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/schemas"
)

// Innermost is the underlying failure that caused a cell's failure, and the process in which it happened.
type Innermost struct {
	*schemas.Failure
	// Child is nil for the process that runs the cells.
	Child *Child
	// Variables are the variables of the failure's frames, if the cell's own traceback does not have them.
	Variables []schemas.Variable
	// NamedFiles are the files that the failure's statements name, under the same condition.
	NamedFiles []string
}

// link is one failure in the chain from a cell's failure to the innermost failure.
type link struct {
	schemas.JournalRaised
	// caught is what its process had handled just before, or nil.
	caught  *schemas.JournalRaised
	process *Child
	// during is the period in which the inner failures may have happened.
	during span
}

// descent follows one cell's failure inwards. It steps from one failure to another only on evidence that the first is a wrapper
// of the second, because a program may well keep running after a child fails.
type descent struct {
	session *Session
	cell    int
	// like is the failure to prefer among several concurrent failures. It may be empty.
	like   schemas.Failure
	stderr string
}

const maxWrappers = 16

func (s *Session) descend(cell int, like *schemas.Failure) descent {
	return descent{session: s, cell: cell, like: *cmp.Or(like, &schemas.Failure{}), stderr: s.errorOutput(cell)}
}

// Innermost finds the failure that underlies a cell's exception, death or hang. like may be nil.
func (s *Session) Innermost(failure, like *schemas.Failure) Innermost {
	outer := link{JournalRaised: schemas.JournalRaised{Failure: *failure}, during: s.cellSpan(failure.Cell)}
	if end := s.Cells[failure.Cell-1].End; end != nil && failure.Kind == schemas.Exception {
		outer.ChecksStatus, outer.ErrorOutput, outer.caught = end.ChecksStatus, end.ErrorOutput, end.Caught
	}
	if failure.Kind != schemas.Exception {
		outer.Failure.Test = runningTest(s.Tests)
	}
	return s.descend(failure.Cell, like).follow(outer)
}

// Ignored returns the failure of a process or a test that did not stop its cell, as with `!python train.py`.
// The result's Failure is nil if there is none. like may be nil.
func (s *Session) Ignored(cell int, like *schemas.Failure) Innermost {
	d := s.descend(cell, like)
	outer := link{during: s.cellSpan(cell)}
	first, found := d.failedTest(outer)
	if !found {
		first, found = d.failedChild(outer)
	}
	if !found {
		return Innermost{}
	}
	innermost := d.follow(first)
	innermost.Ignored = true
	return innermost
}

func (d descent) follow(at link) Innermost {
	var wrappers []schemas.Failure
	errorOutput := cmp.Or(at.ErrorOutput, d.stderr)
	for len(wrappers) < maxWrappers {
		inner, found := d.inner(at)
		if !found {
			break
		}
		inner.Failure.Test = cmp.Or(inner.Failure.Test, at.Failure.Test)
		wrapper := d.failureOf(at)
		wrapper.Causes, wrapper.Threads, wrapper.Test, wrapper.TestRunner, wrapper.Caught = nil, nil, "", "", false
		inner.Failure.Caught = inner.Failure.Caught || at.Failure.Caught
		wrappers = slices.Insert(wrappers, 0, wrapper)
		at, errorOutput = inner, cmp.Or(inner.ErrorOutput, errorOutput)
	}
	failure := d.failureOf(at)
	failure.Wrappers = wrappers
	if isStatus(failure) || slices.ContainsFunc(wrappers, isStatus) {
		failure.LastError = new(LastError(errorOutput))
	}
	return Innermost{Failure: &failure, Child: at.process, Variables: at.FrameVariables, NamedFiles: at.NamedFiles}
}

// UnwrapStored converts a failure that was stored as a bare exit status into its innermost failure, as far as its causes and stderr allow.
func UnwrapStored(failure schemas.Failure, stderr string) schemas.Failure {
	if failure.Kind != schemas.Exception || failure.LastError != nil || len(failure.Wrappers) > 0 || !isStatus(failure) {
		return failure
	}
	handled, found := handledAtExit(link{JournalRaised: schemas.JournalRaised{Failure: failure}})
	if !found {
		failure.LastError = new(LastError(stderr))
		return failure
	}
	inner := handled.Failure
	failure.Causes = nil
	inner.Kind, inner.Cell, inner.Wrappers = schemas.Exception, failure.Cell, []schemas.Failure{failure}
	return inner
}

func isStatus(failure schemas.Failure) bool {
	return frameworks.ReportsStatus(failure.Type, failure.Message)
}

// failureOf returns a link's failure with its cell and process filled in. The frames are copies, which the caller may change.
func (d descent) failureOf(l link) schemas.Failure {
	failure := l.Failure
	failure.Kind, failure.Cell = cmp.Or(failure.Kind, schemas.Exception), d.cell
	failure.Frames, failure.Causes = d.ownFrames(failure.Frames, l.process), slices.Clone(failure.Causes)
	for i, cause := range failure.Causes {
		failure.Causes[i].Frames = d.ownFrames(cause.Frames, l.process)
	}
	if l.process != nil {
		failure.Process, failure.Rank = l.process.describe(), l.process.Child.Rank
	}
	if failure.Test != "" {
		failure.TestRunner = d.session.runnerOf(failure.Test, d.cell)
		failure.Frames = slices.DeleteFunc(failure.Frames, func(frame schemas.Frame) bool {
			file, _ := site.Relative(frame.File)
			return frameworks.RunsTests(file) || failure.TestRunner == schemas.Unittest && callsTest(frame)
		})
	}
	return failure
}

// ownFrames copies frames. In a child's frames, it resolves cell names and relative paths, so that the main session can interpret them.
func (d descent) ownFrames(frames []schemas.Frame, process *Child) []schemas.Frame {
	frames = append([]schemas.Frame{}, frames...)
	for i := range frames {
		frame := &frames[i]
		if process == nil || frame.Cell != 0 {
			continue
		}
		// A worker may have received a function that a cell defined, without the cell's source.
		if at := slices.IndexFunc(d.session.Cells, func(cell Cell) bool { return cell.File == frame.File }); at >= 0 {
			frame.Cell, frame.Code = at+1, lineOf(d.session.Cells[at].Code, frame.Line)
		} else if !strings.HasPrefix(frame.File, "<") && !filepath.IsAbs(frame.File) {
			frame.File = process.Absolute(frame.File)
		}
	}
	return frames
}

// inner returns the failure that a link wraps.
func (d descent) inner(outer link) (link, bool) {
	failure := outer.Failure
	if failure.Kind == schemas.Hang {
		return d.hungChild(outer)
	}
	if failure.Kind == schemas.Death {
		return link{}, false
	}
	reportsStatus := outer.ChecksStatus || isStatus(failure) || slices.ContainsFunc(failure.Causes, func(cause schemas.Cause) bool {
		return cause.Type != "SystemExit" && frameworks.ReportsStatus(cause.Type, cause.Message)
	})
	if failure.Type == "SystemExit" && failure.Test == "" {
		if test, found := d.failedTest(outer); found {
			return test, true
		}
	}
	if handled, found := handledAtExit(outer); found {
		return handled, true
	}
	if quoted, found := d.quotedChild(outer); found {
		return quoted, true
	}
	if !reportsStatus {
		return link{}, false
	}
	child, found := d.failedChild(outer)
	if caught := outer.caught; caught != nil && failure.Type == "SystemExit" && (!found || caught.Time > child.Time) {
		inner := link{JournalRaised: *caught, process: outer.process, during: outer.during}
		inner.Failure.Caught = true
		return inner, true
	}
	return child, found
}

// handledAtExit returns the exception that a program was handling when it exited.
func handledAtExit(outer link) (link, bool) {
	causes := outer.Failure.Causes
	if !frameworks.EndsProgram(outer.Failure.Type) || len(causes) == 0 || causes[0].Type == "KeyboardInterrupt" {
		return link{}, false
	}
	inner := outer
	inner.caught = nil
	inner.Failure = schemas.Failure{Type: causes[0].Type, Module: causes[0].Module, Message: causes[0].Message, Frames: causes[0].Frames, Causes: causes[1:]}
	if parts := missingModule.FindStringSubmatch(inner.Failure.Message); parts != nil {
		inner.Failure.MissingModule = parts[1]
	}
	return inner, true
}

var missingModule = regexp.MustCompile(`^No module named '([\w.]+)'`)

// failedTest returns the failure of the wanted test, or else of the first failed test. A test that never finished crashed its process.
func (d descent) failedTest(outer link) (link, bool) {
	tests := d.session.testsBelow(outer.process, outer.during)
	var failed []link
	for i, each := range tests {
		l := link{process: each.process, during: span{from: startOf(tests[:i], each), to: each.Time}}
		switch {
		case each.Raised != nil:
			l.JournalRaised = *each.Raised
		case each.process != nil && each.process.Exit == nil && each.Outcome == schemas.TestRunning && runningTest(each.process.Tests) == each.ID:
			l.Failure = *d.death(each.process, "")
		default:
			continue
		}
		l.Failure.Test = each.ID
		failed = append(failed, l)
	}
	wanted, isLike := d.like.Test, quotes.Pattern(summaryLine(d.like))
	return prefer(failed,
		// Several subtests or cases of one test may fail.
		func(l link) bool { return l.Failure.Test == wanted && isLike(summaryLine(l.Failure)) },
		func(l link) bool { return l.Failure.Test == wanted && l.Failure.Type == d.like.Type },
		func(l link) bool { return l.Failure.Test == wanted },
		func(l link) bool { return Precedes(l.Failure.Test, wanted) })
}

func startOf(earlier []test, ended test) float64 {
	for _, each := range slices.Backward(earlier) {
		if each.ID == ended.ID && each.process == ended.process {
			return each.Time
		}
	}
	return 0
}

// runningTest returns the id of the test that a process began and did not end, or "".
func runningTest(tests []schemas.JournalTest) string {
	if last := len(tests) - 1; last >= 0 && tests[last].Outcome == schemas.TestRunning {
		return tests[last].ID
	}
	return ""
}

// prefer returns the first link that meets the earliest condition that any link meets, or else the first link.
func prefer(links []link, conditions ...func(link) bool) (link, bool) {
	for _, condition := range conditions {
		if at := slices.IndexFunc(links, condition); at >= 0 {
			return links[at], true
		}
	}
	if len(links) == 0 {
		return link{}, false
	}
	return links[0], true
}
