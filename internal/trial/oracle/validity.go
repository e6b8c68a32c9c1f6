package oracle

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// cutShort says why a run reached neither a failure nor the end of the code. It returns "" if it did.
func cutShort(oracle Oracle, code *trial.Code, seen *trial.Observation) string {
	lastError := cmp.Or(seen.LastError, "it printed nothing")
	switch {
	case seen.NoData != "":
		return seen.NoData
	case len(seen.Processes) == 0 && seen.Limit != "":
		return atLimit(seen, 1)
	case len(seen.Processes) == 0:
		return "The runner did not start: " + lastError
	}
	process := seen.Processes[0]
	skipped := slices.ContainsFunc(process.Notes, func(note schemas.Note) bool {
		return note.Kind == schemas.NoteUnsupported && note.Cell == len(code.Cells)
	})
	switch {
	case oracle.Awaits(seen):
		return ""
	case seen.Limit != "" && !process.Done:
		return atLimit(seen, process.Cell)
	case oracle.Failure(seen) != nil:
		return ""
	case !process.Done || process.Cell != len(code.Cells) || process.Outcome == "":
		return fmt.Sprintf("The runner stopped after cell %d of %d: %s", process.Cell, len(code.Cells), lastError)
	case process.Outcome != schemas.CellOK:
		return fmt.Sprintf("Cell %d was interrupted.", process.Cell)
	case skipped:
		return "The failing cell has a magic that reprobox cannot run, so its passing says nothing."
	}
	return ""
}

func atLimit(seen *trial.Observation, cell int) string {
	switch seen.Limit {
	case "time":
		return fmt.Sprintf("Cell %d was still running after %s. --timeout allows more.", cell, seen.Allowed.Time)
	case Stopped:
		return fmt.Sprintf("Cell %d was stopped before it was known to be past the failure.", cell)
	case "output":
		return fmt.Sprintf("Cell %d reached the limit of %s of output. --max-output allows more.", cell, humanize.IBytes(seen.Allowed.Output))
	case "memory":
		return fmt.Sprintf("Cell %d reached the limit of %s of memory. --max-memory allows more.", cell, humanize.IBytes(seen.Allowed.Memory))
	case "processes":
		return fmt.Sprintf("Cell %d started more processes than a replay may.", cell)
	}
	return fmt.Sprintf("Cell %d was stopped because the disk was nearly full.", cell)
}

// unfair says why a run that came to an end tells nothing about the code. It returns "" for a fair run.
func unfair(spec trial.Spec, code *trial.Code, seen *trial.Observation, failure *schemas.Failure) string {
	here := *seen.Fingerprint
	// Frameworks fall back to the CPU in silence, so a run is held to its device.
	if spec.Device == trial.CPU && host.SawGPU(here) {
		return "The framework used a GPU that reprobox cannot hide, so this was no run on the CPU."
	}
	if stray := seen.Processes[0].Stray; stray != "" {
		return fmt.Sprintf("The command that failed for the reporter ran with %s here, and not in the environment of the replay. "+
			"Ask for a capture in which it takes its Python from the PATH.", stray)
	}
	if failure != nil {
		if reason := hindrance(spec, code, seen, failure); reason != "" {
			return reason
		}
	}
	if spec.Device == trial.GPU && !host.UsedGPU(here) {
		return "A GPU was asked for, and the framework saw none. This machine's GPUs: " + host.Devices(here) + "."
	}
	return otherStack(spec, here)
}

// otherStack says that a run loaded another CUDA or cuDNN than its spec names, as where a framework brings its own.
func otherStack(spec trial.Spec, here schemas.Fingerprint) string {
	asked, loaded := spec.Environment.Stack(), host.LoadedStack(here)
	for _, name := range []string{cuda.Toolkit, cuda.CuDNN} {
		want, have := asked.Of(name), loaded.Of(name)
		if want != "" && have != "" && !cuda.Within(have, want) && !cuda.Within(want, have) {
			return fmt.Sprintf("%s was asked for, and the run loaded %s from another place.", asked, loaded)
		}
	}
	return ""
}

var (
	// noNetwork and noAccess are what a program says when the isolation is in its way.
	noNetwork = regexp.MustCompile(`Temporary failure in name resolution|Name or service not known|Network is unreachable|NameResolutionError|Tunnel connection failed`)
	refused   = regexp.MustCompile(`Connection refused|ConnectionRefusedError|Cannot assign requested address`)
	noLocale  = regexp.MustCompile(`unsupported locale setting`)
	noAccess  = regexp.MustCompile(`Read-only file system|\[Errno 13\] Permission denied`)
	// guarded is what Landlock's supervisor can cause: a signal interrupts a call that waits for it, or a call is one that it does not serve.
	guarded = regexp.MustCompile(`Interrupted system call|Function not implemented|Operation not (permitted|supported)|out of pty devices|/dev/shm`)
	// machineTrouble is a failure that says nothing about the code, unless it is the captured one.
	machineTrouble = regexp.MustCompile(`No space left on device|Disk quota exceeded|Temporary failure in name resolution|` +
		`Name or service not known|Network is unreachable|^(SIGKILL|SIGTERM|SIGINT|SIGHUP|KeyboardInterrupt|_?(Array)?MemoryError):`)
)

// hindrance says how the isolation or the machine brought a failure about, if it did.
func hindrance(spec trial.Spec, code *trial.Code, seen *trial.Observation, got *schemas.Failure) string {
	captured := &code.Failure
	words := withCauses(got) + "\n" + lastErrorOfStatus(got)
	onlyHere := func(pattern *regexp.Regexp) bool {
		return pattern.MatchString(words) && !pattern.MatchString(withCauses(captured)+"\n"+lastError(captured))
	}
	// With the network closed a connection fails whatever the code does, so it is no evidence even if the reporter's did too.
	cutOff := seen.Isolated && !spec.Limits.AllowNetwork && (noNetwork.MatchString(words) || refused.MatchString(words))
	switch {
	case cutOff:
		return needsNetwork(spec, code, seen, got.Cell, describe(got))
	case onlyHere(frameworks.NeedsGPU):
		return fmt.Sprintf("Cell %d needs a GPU, so replay on a machine with one, with --on: %s", got.Cell, Headline(got))
	case frameworks.RefusesCuDNN.MatchString(words+seen.Output) && !code.Diagnosed("cuda-mismatch") && !frameworks.RefusesCuDNN.MatchString(withCauses(captured)):
		return fmt.Sprintf("The framework refused this run's cuDNN, which does not fit its build. --cuda built gives it one that does. Cell %d ended with %s", got.Cell, Headline(got))
	case onlyHere(frameworks.LacksLibrary):
		return lacksLibrary(spec, code, got.Cell, frameworks.LacksLibrary.FindStringSubmatch(words)[1])
	case onlyHere(noLocale):
		return fmt.Sprintf("Cell %d needs a locale that this machine lacks. Install the reporter's, or set another with --env LC_ALL=C.UTF-8.", got.Cell)
	case seen.Isolated && onlyHere(noAccess):
		return fmt.Sprintf("The isolation kept cell %d from a file outside its folder: %s", got.Cell, Headline(got))
	case seen.Supervised && onlyHere(guarded):
		return fmt.Sprintf("The isolation may have stopped cell %d. Bubblewrap allows more, and `reprobox doctor` says how to get it: %s", got.Cell, Headline(got))
	case isMachineTrouble(got) && !sameTrouble(captured, got):
		return fmt.Sprintf("This machine, not the code, stopped cell %d: %s", got.Cell, Headline(got))
	}
	return ""
}

func lacksLibrary(spec trial.Spec, code *trial.Code, cell int, library string) string {
	advice := "Install it, or replay in an image that has it, with --image."
	switch image := code.Fingerprint.Image; {
	case spec.Environment.Image != "":
		return fmt.Sprintf("Cell %d needs the system library %s, which the image lacks.", cell, library)
	case image != nil && image.Ref != "":
		advice = "--image captured replays in the reporter's image."
	case strings.HasPrefix(library, "libcu") && !strings.HasPrefix(library, "libcuda.") && cmp.Or(spec.Environment.CUDA, trial.Host) == trial.Host:
		advice = "--cuda captured installs the reporter's CUDA."
	}
	return fmt.Sprintf("Cell %d needs the system library %s, which this machine lacks. %s", cell, library, advice)
}

// NoLoopback says why processes cannot reach each other, and what to do.
const NoLoopback = "The isolation has no loopback on this machine, which allows no private network. " +
	"Bubblewrap gives it one, and `reprobox doctor` says how to get that. --allow-network opens the machine's own."

func lastErrorOfStatus(failure *schemas.Failure) string {
	if !isStatus(failure) {
		return ""
	}
	return lastError(failure)
}

func isMachineTrouble(failure *schemas.Failure) bool {
	return machineTrouble.MatchString(failure.Type + ": " + failure.Message)
}

func sameTrouble(captured, got *schemas.Failure) bool {
	killedAgain := captured.Type == schemas.Killed && got.Kind == schemas.Death && got.Cell == captured.Cell
	return killedAgain || isMachineTrouble(captured) && captured.Type == got.Type
}

func withCauses(failure *schemas.Failure) string {
	text := failure.Type + ": " + failure.Message
	for _, cause := range failure.Causes {
		text += "\n" + cause.Message
	}
	return text
}
