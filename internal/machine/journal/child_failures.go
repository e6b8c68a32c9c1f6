package journal

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds the child process whose failure caused the failure of its parent.

// failedChild returns the child that failed last.
// If several children ran concurrently, it returns the first of those to fail, because its peers then fail as a consequence.
func (d descent) failedChild(outer link) (link, bool) {
	failed := d.failedChildren(outer)
	if len(failed) == 0 {
		return d.vanishedChild(outer)
	}
	last, ignored := failed[len(failed)-1], outer.Failure.Type == ""
	if ignored {
		// No exit status shows which failure matters. A failure that was not printed, and was followed by a success, was only a probe.
		failed = slices.DeleteFunc(failed, func(l link) bool { return !d.isLike(l) && d.followedBySuccess(l) && !hasLastLine(d.stderr, l.Failure) })
		if like := slices.IndexFunc(failed, d.isLike); like >= 0 {
			return failed[like], true
		}
		if len(failed) == 0 {
			return link{}, false
		}
		last = failed[len(failed)-1]
	} else if d.followedBySuccess(last) {
		return link{}, false
	}
	peers := slices.DeleteFunc(failed, func(l link) bool { return l.Time < last.process.Time })
	return prefer(peers, d.isLike)
}

func (d descent) isLike(l link) bool { return d.like.Type != "" && d.follow(l).Type == d.like.Type }

// failedChildren returns the failures of a process's descendants, in order. It skips a process whose ancestor is already in the list.
func (d descent) failedChildren(outer link) []link {
	var failed []link
	for _, child := range d.session.Children {
		covered := slices.ContainsFunc(failed, func(l link) bool { return child.below(l.process) })
		// If the outer process did not fail, an intermediate Python process has handled its own child's failure.
		dealtWith := outer.Failure.Type == "" && child.parent != outer.process
		if !child.below(outer.process) || covered || dealtWith {
			continue
		}
		if l, found := d.ending(child, outer); found && outer.during.holds(l.Time) {
			failed = append(failed, l)
		}
	}
	slices.SortStableFunc(failed, func(a, b link) int { return cmp.Compare(a.Time, b.Time) })
	return failed
}

// ending returns the failure that a process ended with.
func (d descent) ending(child *Child, outer link) (link, bool) {
	l := link{process: child, during: span{from: child.Time, to: never}}
	exit := cmp.Or(child.Exit, &schemas.JournalExit{})
	switch {
	case child.Fault != "" && exit.Raised == nil:
		l.Failure, l.Time = *d.death(child, ""), max(child.Time, child.faulted)
	case exit.Raised != nil && exit.Caught != nil && endsWorker(exit.Raised.Failure):
		l.JournalRaised = *exit.Caught
	case exit.Raised != nil:
		l.JournalRaised, l.caught = *exit.Raised, exit.Caught
	case child.Exit != nil && slices.ContainsFunc(d.session.testsBelow(child, l.during), func(t test) bool { return t.Outcome == schemas.TestFailed }):
		return d.failedTest(l)
	case exit.Caught != nil && outer.Failure.Type != "":
		// `raise SystemExit` records no status, so only the outer failure shows that this process failed.
		l.JournalRaised = *exit.Caught
		l.Failure.Caught = true
	default:
		return l, false
	}
	return l, true
}

// endsWorker reports whether an exit is multiprocessing's own, after it has printed a worker's exception.
func endsWorker(exit schemas.Failure) bool {
	last := len(exit.Frames) - 1
	return exit.Type == "SystemExit" && last >= 0 && inModule(exit.Frames[last].File, "multiprocessing.")
}

// isHelper reports whether a process is multiprocessing's resource tracker, which may start after a worker has failed.
func (c *Child) isHelper() bool {
	return slices.ContainsFunc(c.Command(), func(word string) bool { return strings.Contains(word, "resource_tracker") })
}

// followedBySuccess reports whether the parent of a failed process later ran another process that exited successfully.
func (d descent) followedBySuccess(failed link) bool {
	return slices.ContainsFunc(d.session.Children, func(other *Child) bool {
		later := other.parent == failed.process.parent && other.Time > failed.Time && other.Time < d.session.cellSpan(d.cell).to
		return later && !other.Forked() && !other.isHelper() && other.Exit != nil && other.Exit.Raised == nil
	})
}

var (
	namedSignal = regexp.MustCompile(`\bSIG(KILL|SEGV|ABRT|BUS|ILL|FPE)\b|exit status (13[24679]|135)\b`)
	// shellSignals maps the status that a shell gives a process to the signal that killed it.
	shellSignals = map[string]string{"132": "SIGILL", "134": "SIGABRT", "135": "SIGBUS", "136": "SIGFPE", "137": "SIGKILL", "139": "SIGSEGV"}
)

// vanishedChild returns the death of the last process that recorded no exit, if the outer failure names a signal.
func (d descent) vanishedChild(outer link) (link, bool) {
	parts := namedSignal.FindStringSubmatch(outer.Failure.Message)
	if parts == nil {
		return link{}, false
	}
	for _, child := range slices.Backward(d.session.Children) {
		if child.Exit == nil && !child.Forked() && !child.isHelper() && child.below(outer.process) && outer.during.holds(child.Time) {
			death := d.death(child, cmp.Or(shellSignals[parts[2]], parts[0]))
			return link{JournalRaised: schemas.JournalRaised{Failure: *death}, process: child}, true
		}
	}
	return link{}, false
}

// death describes a child's death in the same way as Session.Death. signal is "" if it is unknown.
func (d descent) death(child *Child, signal string) *schemas.Failure {
	view := *d.session
	view.WorkDir, view.Fault, view.StderrTail = child.WorkDir, child.Fault, d.stderr
	view.Cells = slices.Clone(view.Cells[:d.cell])
	view.Cells[d.cell-1].End = nil
	var exit *Exit
	if signal != "" {
		exit = &Exit{Code: -1, Signal: signal}
	}
	death := view.Death(exit)
	death.Test = runningTest(child.Tests)
	return death
}

// hungChild returns the first descendant that was in the user's code at the time limit.
func (d descent) hungChild(outer link) (link, bool) {
	for _, child := range d.session.Children {
		if !child.below(outer.process) || !strings.HasPrefix(child.Fault, "Timeout (") {
			continue
		}
		hang := d.death(child, "")
		if slices.ContainsFunc(hang.Frames, func(frame schemas.Frame) bool { return isProgram(child, frame.File) }) {
			return link{JournalRaised: schemas.JournalRaised{Failure: *hang}, process: child}, true
		}
	}
	return link{}, false
}

func isProgram(process *Child, file string) bool {
	_, installed := site.Relative(file)
	return strings.HasSuffix(file, ".py") && !installed && !strings.HasPrefix(file, process.Stdlib)
}

// quotedChild returns the exception of another process whose traceback is quoted in a failure's message.
// Pools and data loaders pass a worker's exception to the parent in this way.
func (d descent) quotedChild(outer link) (link, bool) {
	messages := outer.Failure.Message
	for _, cause := range outer.Failure.Causes {
		messages += "\n" + cause.Message
	}
	messages = strings.ReplaceAll(messages, `\n`, "\n") // a KeyError prints the repr of its message
	if !strings.Contains(messages, "Traceback (most recent call last)") {
		return link{}, false
	}
	var quoted []link
	for _, child := range d.session.Children {
		if !child.below(outer.process) {
			continue
		}
		raised := slices.Clone(child.Relayed)
		if child.Exit != nil && child.Exit.Raised != nil {
			raised = append(raised, *child.Exit.Raised)
		}
		for _, each := range raised {
			if outer.during.holds(each.Time) && hasLastLine(messages, each.Failure) {
				quoted = append(quoted, link{JournalRaised: each, process: child, during: span{from: child.Time, to: each.Time}})
			}
		}
	}
	// A traceback ends with its own exception, after the exceptions that led to it.
	slices.SortStableFunc(quoted, func(a, b link) int {
		return strings.LastIndex(messages, summaryLine(b.Failure)) - strings.LastIndex(messages, summaryLine(a.Failure))
	})
	return prefer(quoted)
}

// hasLastLine reports whether a text contains the final line of a failure's traceback.
func hasLastLine(text string, failure schemas.Failure) bool {
	return strings.Contains(text, summaryLine(failure))
}

func summaryLine(failure schemas.Failure) string {
	first, _, _ := strings.Cut(failure.Message, "\n")
	return strings.TrimSuffix(failure.Type+": "+strings.TrimSpace(first), ": ")
}
