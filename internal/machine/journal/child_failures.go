package journal

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// This file picks, among the processes below a failure, the one whose own failure it passes on.

// failedChild returns the child that failed last or, of several that ran side by side, the one that
// failed first: its peers then fail for the loss of it.
func (d descent) failedChild(outer link) (link, bool) {
	failed := d.failedChildren(outer)
	if len(failed) == 0 {
		return d.vanishedChild(outer)
	}
	last, ignored := failed[len(failed)-1], outer.Failure.Type == ""
	if ignored {
		// No status says which one counts. One that was hidden, and followed by a success, was a probe.
		failed = slices.DeleteFunc(failed, func(l link) bool { return !d.isLike(l) && d.outlived(l) && !hasLastLine(d.stderr, l.Failure) })
		if like := slices.IndexFunc(failed, d.isLike); like >= 0 {
			return failed[like], true
		}
		if len(failed) == 0 {
			return link{}, false
		}
		last = failed[len(failed)-1]
	} else if d.outlived(last) {
		return link{}, false
	}
	peers := slices.DeleteFunc(failed, func(l link) bool { return l.Time < last.process.Time })
	return prefer(peers, d.isLike)
}

func (d descent) isLike(l link) bool { return d.like.Type != "" && d.follow(l).Type == d.like.Type }

// failedChildren returns the failures below a process that no other one there stands above, in order.
func (d descent) failedChildren(outer link) []link {
	var failed []link
	for _, child := range d.session.Children {
		covered := slices.ContainsFunc(failed, func(l link) bool { return child.below(l.process) })
		// Where nothing above has failed, a Python process in between has dealt with its child's failure.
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
		// `raise SystemExit` shows no status, so only the failure above says that this one was no success.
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

// isHelper reports whether multiprocessing started a process for its own needs. It may come up after a worker has failed.
func (c *Child) isHelper() bool {
	return slices.ContainsFunc(c.Command(), func(word string) bool { return strings.Contains(word, "resource_tracker") })
}

// outlived reports whether a failed process's parent went on to run another, which ended well.
func (d descent) outlived(failed link) bool {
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

// vanishedChild returns the death of the last process that wrote no end, if the failure above names a signal.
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

// death describes a child's end as the cells' own would be. signal is "" where nobody has named one.
func (d descent) death(child *Child, signal string) *schemas.Failure {
	view := *d.session
	view.WorkDir, view.Fault, view.LastWords = child.WorkDir, child.Fault, d.stderr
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

// hungChild returns the first process below that was in the user's code at the time limit.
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

// quotedChild returns the exception of another process whose traceback a failure has in its words.
// Pools and data loaders send a worker's exception to their parent in that way.
func (d descent) quotedChild(outer link) (link, bool) {
	said := outer.Failure.Message
	for _, cause := range outer.Failure.Causes {
		said += "\n" + cause.Message
	}
	said = strings.ReplaceAll(said, `\n`, "\n") // a KeyError shows its message as a literal
	if !strings.Contains(said, "Traceback (most recent call last)") {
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
			if outer.during.holds(each.Time) && hasLastLine(said, each.Failure) {
				quoted = append(quoted, link{JournalRaised: each, process: child, during: span{from: child.Time, to: each.Time}})
			}
		}
	}
	// A traceback ends in its own exception, after those that led to it.
	slices.SortStableFunc(quoted, func(a, b link) int {
		return strings.LastIndex(said, firstWords(b.Failure)) - strings.LastIndex(said, firstWords(a.Failure))
	})
	return prefer(quoted)
}

// hasLastLine reports whether a text has the line that a traceback of a failure ends in.
func hasLastLine(text string, failure schemas.Failure) bool {
	return strings.Contains(text, firstWords(failure))
}

func firstWords(failure schemas.Failure) string {
	first, _, _ := strings.Cut(failure.Message, "\n")
	return strings.TrimSuffix(failure.Type+": "+strings.TrimSpace(first), ": ")
}
