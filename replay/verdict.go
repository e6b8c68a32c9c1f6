package replay

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/schemas"
)

// machineTrouble is a failure that says nothing about the code, unless it is the captured one.
var machineTrouble = regexp.MustCompile(`No space left on device|Disk quota exceeded|Temporary failure in name resolution|` +
	`Name or service not known|Network is unreachable|^(SIGKILL|SIGTERM|SIGINT|SIGHUP|KeyboardInterrupt|_?(Array)?MemoryError):`)

// What a program says when the isolation is in its way.
var (
	noNetwork = regexp.MustCompile(`Temporary failure in name resolution|Name or service not known|Network is unreachable|NameResolutionError`)
	noAccess  = regexp.MustCompile(`Read-only file system|\[Errno 13\] Permission denied`)
)

func said(failure *schemas.Failure) string {
	text := failure.Type + ": " + failure.Message
	for _, cause := range failure.Causes {
		text += "\n" + cause.Message
	}
	return text
}

// atLimit says which limit ended a run.
func atLimit(limit string, cell int, place launch.Place) string {
	return fmt.Sprintf("Cell %d ", cell) + map[string]string{
		"time":      fmt.Sprintf("was still running after %s. --timeout allows more.", place.Timeout),
		"output":    fmt.Sprintf("reached the limit of %s of output. --max-output allows more.", humanize.IBytes(place.MaxOutput)),
		"memory":    fmt.Sprintf("reached the limit of %s of memory. --max-memory allows more.", humanize.IBytes(place.Sandbox.MaxMemory)),
		"processes": "started more processes than a replay may.",
		"disk":      "was stopped because the disk was nearly full.",
	}[limit]
}

// judge gives a run its verdict.
func (r *replayer) judge(result *schemas.Replay, ran *launch.Result, space *workspace, place launch.Place) {
	inconclusive := func(format string, args ...any) {
		result.Verdict, result.Reason = schemas.Inconclusive, fmt.Sprintf(format, args...)
	}
	session := ran.Session
	if (session == nil || len(session.Cells) == 0) && ran.Limit != "" {
		inconclusive("%s", atLimit(ran.Limit, 1, place))
		return
	} else if session == nil || len(session.Cells) == 0 {
		inconclusive("The runner did not start: %s", lastLine(ran.Stderr))
		return
	}
	result.StandIns = r.standInsUsed(session)
	for _, note := range session.Notes {
		if note.Kind != schemas.NoteStandIn {
			result.Notes = append(result.Notes, fmt.Sprintf("Cell %d: %s.", note.Cell, space.restore(note.Text)))
		}
	}
	last := session.Cells[len(session.Cells)-1]
	failure := last.Failure()
	outOfMemory := slices.ContainsFunc(r.Diagnosis, func(d schemas.Diagnosis) bool { return d.ID == "out-of-memory" })
	switch {
	case ran.Limit == "memory" && outOfMemory && r.Failure.Kind == schemas.Death && last.Number == r.Failure.Cell && r.options.MaxMemory == 0:
		result.Verdict, result.Match, result.Failure = schemas.Reproduced, schemas.Weak, session.Death(&ran.Exit)
		result.Reason = "Weak match: the reporter's process ran out of memory in this cell, and here it took all that is free."
		return
	case ran.Limit != "" && !session.Done:
		inconclusive("%s", atLimit(ran.Limit, last.Number, place))
		return
	}
	// A crash as Python shuts down counts only against a captured one.
	if death := session.Death(&ran.Exit); death != nil && (!session.Done || failure == nil && r.Failure.Kind != schemas.Exception && ran.Limit == "") {
		failure = death
	}
	skipped := slices.ContainsFunc(session.Notes, func(n schemas.Note) bool { return n.Kind == schemas.NoteUnsupported && n.Cell == len(r.Cells) })
	switch {
	case failure != nil:
	case !session.Done || len(session.Cells) != len(r.Cells) || last.End == nil:
		inconclusive("The runner stopped after cell %d of %d: %s", last.Number, len(r.Cells), lastLine(ran.Stderr))
		return
	case last.End.Outcome != schemas.CellOK:
		inconclusive("Cell %d was interrupted.", last.Number)
		return
	case skipped:
		inconclusive("The failing cell has a magic that reprobox cannot run, so its passing says nothing.")
		return
	default:
		result.Verdict, result.Reason = schemas.Passed, "The code that failed ran to its end."
		return
	}

	session.Place(failure, space.isModule)
	redact.Strings(failure, space.restore)
	result.Failure = failure
	result.Match = match(&r.Failure, failure, r.Source)
	result.Reworded = result.Match != "" && failure.Type == r.Failure.Type && normalize(r.Failure.Message) != normalize(failure.Message)
	r.holdToMessage(result)
	hindered := func(by *regexp.Regexp) bool {
		return r.mechanism.Name != sandbox.None && by.MatchString(said(failure)) && !by.MatchString(said(&r.Failure))
	}
	switch {
	case hindered(noNetwork) && !r.options.AllowNetwork:
		undecided(result, fmt.Sprintf("Cell %d needs the network, which --allow-network opens: %s", failure.Cell, headline(failure)))
	case hindered(noAccess):
		undecided(result, fmt.Sprintf("The isolation kept cell %d from a file outside its folder: %s", failure.Cell, headline(failure)))
	case result.Match == schemas.Exact:
		result.Verdict, result.Reason = schemas.Reproduced, "The same statement fails with "+headline(failure)
	case machineTrouble.MatchString(failure.Type+": "+failure.Message) && !r.capturedTrouble(failure):
		result.Match, result.Reworded = "", false
		inconclusive("This machine, not the code, stopped cell %d: %s", failure.Cell, headline(failure))
	case result.Match == schemas.Weak:
		result.Verdict, result.Reason = schemas.Reproduced, "Weak match: the same statement fails, but in other words, with "+headline(failure)
	case failure.Kind == schemas.Hang:
		inconclusive("Cell %d was still running at the time limit, elsewhere than the captured hang. --timeout allows more.", failure.Cell)
	default:
		result.Verdict, result.Reason = schemas.Different, r.otherwise(failure)
	}
}

func (r *replayer) capturedTrouble(failure *schemas.Failure) bool {
	killed := r.Failure.Type == schemas.Killed && failure.Kind == schemas.Death && failure.Cell == r.Failure.Cell
	return killed || machineTrouble.MatchString(r.Failure.Type+": "+r.Failure.Message) && r.Failure.Type == failure.Type
}

// otherwise says how a failure differs from the captured one.
func (r *replayer) otherwise(failure *schemas.Failure) string {
	var reason string
	switch {
	case failure.Cell != r.Failure.Cell:
		reason = fmt.Sprintf("Cell %d fails, before the captured failure in cell %d, with %s", failure.Cell, r.Failure.Cell, headline(failure))
	case sameStatement(&r.Failure, failure, r.Source) && failure.Type == r.Failure.Type:
		reason = "On stand-in data the same statement fails in other words, and so perhaps for another reason: " + headline(failure)
	case sameStatement(&r.Failure, failure, r.Source):
		reason = fmt.Sprintf("The same statement fails, not with %s but with %s", r.Failure.Type, headline(failure))
	default:
		reason = "Another statement fails, with " + headline(failure)
	}
	for _, file := range r.LeftOut {
		if strings.Contains(failure.Message, file) {
			return fmt.Sprintf("%s. The bundle lacks %s: ask the reporter to capture again with --include.", reason, file)
		}
	}
	return reason
}

// headline is a failure in one line.
func headline(failure *schemas.Failure) string {
	first, _, _ := strings.Cut(strings.TrimSpace(ansi.Strip(failure.Message)), "\n")
	return strings.TrimSuffix(failure.Type+": "+ansi.Truncate(first, 200, "…"), ": ")
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return cmp.Or(text[strings.LastIndexByte(text, '\n')+1:], "it printed nothing")
}
