package journal

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds an exception that a program logged without exiting, as a server does when a request fails.

// logged merges all the times that one process logged the same exception. It has the message and time of the first occurrence.
type logged struct {
	schemas.JournalLogged
	process *Child
	last    float64
}

// loggedIn returns the exceptions that a cell's processes had logged by a given time, the most recent last.
// It skips processes that ran tests, because tests log errors on purpose.
func (s *Session) loggedIn(cell int, until float64) []logged {
	during := s.cellSpan(cell)
	during.to = min(during.to, until)
	var all []logged
	add := func(process *Child, journal *Session) {
		for _, line := range journal.Logged {
			if !during.holds(line.Time) || slices.ContainsFunc(journal.Tests, func(t schemas.JournalTest) bool { return during.holds(t.Time) }) {
				continue
			}
			at := slices.IndexFunc(all, func(l logged) bool { return l.process == process && l.Place == line.Place })
			if at < 0 {
				at, all = len(all), append(all, logged{JournalLogged: line, process: process})
			}
			all[at].last, all[at].Expected = line.Time, line.Expected
		}
	}
	add(nil, s)
	for _, child := range s.Children {
		add(child, child.Session)
	}
	slices.SortStableFunc(all, func(a, b logged) int { return cmp.Compare(a.last, b.last) })
	return all
}

// LoggedBefore returns the logged exception that was probably the reason for stopping a cell, and when it was logged. The result's Failure
// is nil if the cell recovered from everything that it logged, in which case it may have hung. stack is where the cell was stopped, or nil
// if it shut down by itself.
func (s *Session) LoggedBefore(cell int, stopped float64, stack []schemas.Frame) (Innermost, float64) {
	waiting := s.isWaiting(stack)
	candidates := slices.DeleteFunc(s.loggedIn(cell, stopped), func(l logged) bool {
		recurs := stopped-l.last < l.last-l.Time
		return !recurs && (l.Expected || !l.Unhandled && !waiting)
	})
	if len(candidates) == 0 {
		return Innermost{}, 0
	}
	slices.Reverse(candidates)
	chosen := slices.MaxFunc(candidates, func(a, b logged) int { return s.rank(a) - s.rank(b) })
	return s.innermostOfLogged(chosen, cell, nil), chosen.Time
}

// aboutPeer matches the exceptions that mean that the other end of a connection has failed or disconnected.
var aboutPeer = regexp.MustCompile(`^HTTP|Connection|BrokenPipe|Disconnect`)

// rank is higher for an exception that is more likely the bug than a consequence of it.
func (s *Session) rank(l logged) (rank int) {
	for _, counts := range []bool{!aboutPeer.MatchString(l.Failure.Type), slices.ContainsFunc(l.Failure.Frames, s.isUserFrame), l.Unhandled} {
		if rank *= 2; counts {
			rank++
		}
	}
	return rank
}

// ChildAtTimeLimit returns when the time limit first stopped a child, or zero, and the stack of a child that was in the user's code.
// Children are stopped just before the cells, which may then fail as a result, or finish normally.
func (s *Session) ChildAtTimeLimit() (stopped float64, stack []schemas.Frame) {
	for _, child := range s.Children {
		if strings.HasPrefix(child.Fault, "Timeout (") {
			stopped = min(cmp.Or(stopped, never), child.faulted)
		}
	}
	hung, _ := s.descend(len(s.Cells), nil).hungChild(link{})
	return stopped, hung.Failure.Frames
}

// LastLogged returns the last exception that a cell logged, or nil.
func (s *Session) LastLogged(cell int) *schemas.Failure {
	all := s.loggedIn(cell, never)
	if len(all) == 0 {
		return nil
	}
	return &all[len(all)-1].Failure
}

// LeftUnhandled reports whether a library logged, as an error, an exception that a cell's own code did not catch.
func (s *Session) LeftUnhandled(cell int) bool {
	return slices.ContainsFunc(s.loggedIn(cell, never), func(l logged) bool { return l.Unhandled && !l.Expected })
}

// Awaited returns the exception that a replay logged at the same statement as the captured exception, or nil.
func (s *Session) Awaited(cell int, captured *schemas.Failure) *schemas.Failure {
	all := s.loggedIn(cell, never)
	for _, match := range []string{"same", "other"} {
		if at := slices.IndexFunc(all, func(l logged) bool { return l.Awaited == match }); at >= 0 {
			return s.innermostOfLogged(all[at], cell, captured).Failure
		}
	}
	return nil
}

func (s *Session) innermostOfLogged(l logged, cell int, like *schemas.Failure) Innermost {
	found := s.descend(cell, like).follow(link{JournalRaised: l.JournalRaised, process: l.process, during: span{from: s.cellSpan(cell).from, to: l.Time}})
	found.Logged = true
	return found
}

var (
	// waitingCall matches a statement that waits for work or for a process, as opposed to computing or acquiring a lock.
	waitingCall = regexp.MustCompile(`\b(sleep|wait|pause|select|poll|accept|recv\w*|readline|input|get|join|run|call|check_call|communicate|system)\(|\bstdin\b`)
	// servingLoops are the functions in which servers spend their time.
	servingLoops = []string{"serve_forever", "run_forever", "serve", "accept", "mainloop", "block_thread", "wait_for_termination"}
)

// isWaiting reports whether a stack shows a program that is waiting for more work. An unknown stack counts as waiting.
func (s *Session) isWaiting(stack []schemas.Frame) bool {
	if slices.ContainsFunc(stack, func(frame schemas.Frame) bool { return slices.Contains(servingLoops, frame.Function) }) {
		return true
	}
	for _, frame := range slices.Backward(stack) {
		if _, installed := site.Relative(frame.File); installed {
			return false
		}
		if s.isUserFrame(frame) {
			return waitingCall.MatchString(frame.Code)
		}
	}
	return true
}

// isUserFrame reports whether a frame is in a cell or in one of the user's files. The frame must still have its original path.
func (s *Session) isUserFrame(frame schemas.Frame) bool {
	_, installed := site.Relative(frame.File)
	return frame.Cell != 0 || !installed && !strings.HasPrefix(frame.File, "<") && !strings.HasPrefix(frame.File, s.Stdlib)
}
