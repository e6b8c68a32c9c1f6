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

// IsUnderWay reports whether a run's last cell has lasted for some time, and has a loop that is still advancing.
func IsUnderWay(counts journal.Counts, least time.Duration) bool {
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
		return atLimit(seen, process.Cell)
	case !process.Done || process.Cell != cells:
		return fmt.Sprintf("The run ended after cell %d of %d.", process.Cell, cells)
	}
	return ""
}

// DeniedWrite matches what libraries say of a file that the sandbox keeps them from writing.
var DeniedWrite = regexp.MustCompile(`Read-only file system|Permission denied|cannot be opened|readonly database`)

// Obstacle says how the sandbox or the machine has brought a failure about, or returns "".
func Obstacle(limits trial.Limits, seen *trial.Observation, got *schemas.Failure) string {
	words, closed := withCauses(got)+"\n"+lastErrorOfStatus(got), seen.Isolated && !limits.AllowNetwork
	switch {
	case len(seen.Refusals) > 0 && closed:
		return seen.Refusals[0]
	case closed && (noNetwork.MatchString(words) || refused.MatchString(words) || isOffline.MatchString(words)):
		return "It needs the network, which the runs do not have. --allow-download HOST fetches files from one host, and --allow-network opens all of it."
	case seen.Isolated && noAccess.MatchString(words):
		return "It writes to a place that the sandbox keeps it from changing. Have it write inside the project's folder."
	case got.Type == "EOFError" && got.Message == "EOF when reading a line":
		return "It waits for a typed answer. Put one in the code instead."
	case isMachineTrouble(got):
		return "This machine stopped it, and not a package."
	}
	return ""
}

// isOffline matches what Hugging Face's libraries say of a file that is not in their cache.
var isOffline = regexp.MustCompile(`HF_HUB_OFFLINE|(?i)offline ?mode|outgoing traffic has been disabled|couldn't connect to`)
