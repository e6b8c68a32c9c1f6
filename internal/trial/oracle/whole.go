package oracle

import (
	"fmt"
	"regexp"
	"time"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file judges a run of all of the user's code, which has no captured failure to be compared with.

// IsProgressing reports whether a run's last cell has run for at least the given time, and has a loop that is still advancing.
func IsProgressing(counts journal.Counts, least time.Duration) bool {
	const leastSteps, recent = 3, 0.25
	var started, steps, lastStep float64
	for _, process := range counts.Processes {
		started, steps, lastStep = max(started, process.Started), steps+process.Steps, max(lastStep, process.LastStep)
	}
	for _, process := range counts.Processes {
		started = min(started, process.Started)
	}
	lasted := counts.Now - started
	return least > 0 && steps >= leastSteps && lasted >= least.Seconds() && counts.Now-lastStep <= recent*lasted
}

// Unfinished says why a run with no failure has not run all of its cells, or returns "".
func Unfinished(cells int, seen *trial.Observation) string {
	if len(seen.Processes) == 0 {
		return "Python did not start: " + seen.LastError
	}
	process := seen.Processes[0]
	for _, note := range process.Notes {
		if note.Kind == schemas.NoteUnsupported {
			return fmt.Sprintf("In cell %d, %s.", note.Cell, note.Text)
		}
	}
	switch {
	case seen.Limit == Stopped:
		return ""
	case seen.Limit != "":
		return atLimit(seen, process.Cell).Sentences()
	case !process.Done || process.Cell != cells:
		return fmt.Sprintf("The run ended after cell %d of %d.", process.Cell, cells)
	}
	return ""
}

// DeniedWrite matches the errors that libraries report when the sandbox blocks a write.
var DeniedWrite = regexp.MustCompile(`Read-only file system|Permission denied|cannot be opened|readonly database`)

// Obstacle says how the sandbox or the machine caused a failure and what to do about it, or returns "".
func Obstacle(limits trial.Limits, seen *trial.Observation, got *schemas.Failure) string {
	words, blocked := withCauses(got)+"\n"+lastErrorOfStatus(got), seen.Sandboxed && !limits.AllowNetwork
	switch {
	case len(seen.Refusals) > 0 && blocked:
		return trial.ExplainText(seen.Refusals[0]).Sentences()
	case blocked && (noNetwork.MatchString(words) || refused.MatchString(words) || isOffline.MatchString(words)):
		return "The code needs the network, which the sandbox blocks. Pass --allow-download HOST to allow one host, or --allow-network to allow all."
	case seen.Sandboxed && noAccess.MatchString(words):
		return "The code writes to a path that is read-only in the sandbox. Make it write inside the project's folder."
	case got.Type == "EOFError" && got.Message == "EOF when reading a line":
		return "The code waits for keyboard input. Put the answer in the code instead."
	case isMachineTrouble(got):
		return "This machine stopped the code, so no package is to blame."
	}
	return ""
}

// isOffline matches the errors of Hugging Face's libraries for a file that is not in their cache.
var isOffline = regexp.MustCompile(`HF_HUB_OFFLINE|(?i)offline ?mode|outgoing traffic has been disabled|couldn't connect to`)
