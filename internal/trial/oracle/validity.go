package oracle

import (
	"cmp"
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

// cutShort says why a run reached neither a failure nor the end of the code. It returns nil if it reached one of them.
func cutShort(oracle Oracle, code *trial.Code, seen *trial.Observation) *trial.Explanation {
	lastError := cmp.Or(seen.LastError, "it printed nothing")
	switch {
	case seen.NotStarted != nil:
		return seen.NotStarted
	case len(seen.Processes) == 0 && seen.Limit != "":
		return atLimit(seen, 1)
	case len(seen.Processes) == 0:
		return trial.Explain("Python did not start running the code: %s", lastError)
	}
	process := seen.Processes[0]
	skipped := slices.ContainsFunc(process.Notes, func(note schemas.Note) bool {
		return note.Kind == schemas.NoteUnsupported && note.Cell == len(code.Cells)
	})
	switch {
	case oracle.IsExpectedLimit(seen):
		return nil
	case seen.Limit != "" && !process.Done:
		return atLimit(seen, process.Cell)
	case oracle.Failure(seen) != nil:
		return nil
	case !process.Done || process.Cell != len(code.Cells) || process.Outcome == "":
		return trial.Explain("The run stopped after cell %d of %d: %s", process.Cell, len(code.Cells), lastError)
	case process.Outcome != schemas.CellOK:
		return trial.Explain("Cell %d was interrupted.", process.Cell)
	case skipped:
		return trial.Explain("The cell that failed has a magic that reprobox cannot run, so a pass proves nothing.")
	}
	return nil
}

const moreTimeHint = "pass --timeout to allow more time"

func atLimit(seen *trial.Observation, cell int) *trial.Explanation {
	switch seen.Limit {
	case "time":
		return trial.Explain("Cell %d was still running after %s.", cell, seen.Allowed.Time).WithHint(moreTimeHint)
	case Stopped:
		return trial.Explain("Cell %d was stopped before it was known to be past the failure.", cell)
	case "output":
		return trial.Explain("Cell %d reached the limit of %s of output.", cell, humanize.IBytes(seen.Allowed.Output)).
			WithHint("pass --max-output to allow more")
	case "memory":
		return trial.Explain("Cell %d reached the limit of %s of memory.", cell, humanize.IBytes(seen.Allowed.Memory)).
			WithHint("pass --max-memory to allow more")
	case "processes":
		return trial.Explain("Cell %d started more processes than a replay allows.", cell)
	}
	return trial.Explain("Cell %d was stopped because the disk was nearly full.", cell)
}

// invalidRun says why a finished run says nothing about the code. It returns nil for a valid run.
func invalidRun(spec trial.Spec, code *trial.Code, seen *trial.Observation, failure *schemas.Failure) *trial.Explanation {
	here := *seen.Fingerprint
	// Frameworks fall back to the CPU silently, so the device that the run used must be checked.
	if spec.Device == trial.CPU && host.SawGPU(here) {
		return trial.Explain("The CPU was requested, but the framework used a GPU that reprobox cannot hide.")
	}
	if python := seen.Processes[0].OtherPython; python != "" {
		return trial.Explain("The command that failed for the reporter ran with %s here, and not with the replay's Python.", python).
			WithHint("ask the reporter for a capture in which the command finds Python on PATH")
	}
	if failure != nil {
		if why := externalCause(spec, code, seen, failure); why != nil {
			return why
		}
	}
	if spec.Device == trial.GPU && !host.UsedGPU(here) {
		return trial.Explain("A GPU was requested, but the framework found none. This machine's GPUs: %s.", host.Devices(here))
	}
	return wrongCUDA(spec, here)
}

// wrongCUDA explains a run that loaded a different CUDA or cuDNN than its spec names, as when a framework ships its own.
func wrongCUDA(spec trial.Spec, here schemas.Fingerprint) *trial.Explanation {
	asked, loaded := spec.Environment.Stack(), host.LoadedStack(here)
	for _, name := range []string{cuda.Toolkit, cuda.CuDNN} {
		want, have := asked.Of(name), loaded.Of(name)
		if want != "" && have != "" && !cuda.Within(have, want) && !cuda.Within(want, have) {
			return trial.Explain("%s was requested, but the run loaded %s from somewhere else.", asked, loaded)
		}
	}
	return nil
}

var (
	// noNetwork, refused and noAccess match the errors that a program gets when the sandbox blocks it.
	noNetwork = regexp.MustCompile(`Temporary failure in name resolution|Name or service not known|Network is unreachable|NameResolutionError|Tunnel connection failed`)
	refused   = regexp.MustCompile(`Connection refused|ConnectionRefusedError|Cannot assign requested address`)
	noLocale  = regexp.MustCompile(`unsupported locale setting`)
	noAccess  = regexp.MustCompile(`Read-only file system|\[Errno 13\] Permission denied`)
	// supervisorErrors matches what Landlock's supervisor can cause: a signal interrupts a call that is
	// waiting for it, or it does not support a call.
	supervisorErrors = regexp.MustCompile(`Interrupted system call|Function not implemented|Operation not (permitted|supported)|out of pty devices|/dev/shm`)
	// machineTrouble matches failures that say nothing about the code, unless the captured failure is the same.
	machineTrouble = regexp.MustCompile(`No space left on device|Disk quota exceeded|Temporary failure in name resolution|` +
		`Name or service not known|Network is unreachable|^(SIGKILL|SIGTERM|SIGINT|SIGHUP|KeyboardInterrupt|_?(Array)?MemoryError):`)
)

// externalCause says how the sandbox or the machine caused a failure, or returns nil.
func externalCause(spec trial.Spec, code *trial.Code, seen *trial.Observation, got *schemas.Failure) *trial.Explanation {
	captured := &code.Failure
	words := withCauses(got) + "\n" + lastErrorOfStatus(got)
	onlyHere := func(pattern *regexp.Regexp) bool {
		return pattern.MatchString(words) && !pattern.MatchString(withCauses(captured)+"\n"+lastError(captured))
	}
	// With the network blocked, every connection fails. That is not evidence, even if the reporter's connection failed too.
	cutOff := seen.Sandboxed && !spec.Limits.AllowNetwork && (noNetwork.MatchString(words) || refused.MatchString(words))
	switch {
	case cutOff:
		return needsNetwork(spec, code, seen, got.Cell, describe(got))
	case onlyHere(frameworks.NeedsGPU):
		return trial.Explain("Cell %d needs a GPU: %s", got.Cell, Headline(got)).WithHint("replay on a machine with a GPU (--on)")
	case frameworks.RefusesCuDNN.MatchString(words+seen.Output) && !code.Diagnosed("cuda-mismatch") && !frameworks.RefusesCuDNN.MatchString(withCauses(captured)):
		return trial.Explain("The framework rejected this run's cuDNN, which does not match its build. Cell %d ended with %s", got.Cell, Headline(got)).
			WithHint("pass --cuda built to install the cuDNN that the framework was built against")
	case onlyHere(frameworks.MissingLibrary):
		return missingLibrary(spec, code, got.Cell, frameworks.MissingLibrary.FindStringSubmatch(words)[1])
	case onlyHere(noLocale):
		return trial.Explain("Cell %d needs a locale that is not installed on this machine.", got.Cell).
			WithHint("install the reporter's locale, or pass --env LC_ALL=C.UTF-8")
	case seen.Sandboxed && onlyHere(noAccess):
		return trial.Explain("The sandbox blocked cell %d from accessing a file outside the run's folder: %s", got.Cell, Headline(got))
	case seen.Supervised && onlyHere(supervisorErrors):
		return trial.Explain("The Landlock sandbox may have made cell %d fail: %s", got.Cell, Headline(got)).
			WithHint("run `reprobox doctor` to see how to get bubblewrap, which allows more")
	case isMachineTrouble(got) && !sameTrouble(captured, got):
		return trial.Explain("This machine, not the code, stopped cell %d: %s", got.Cell, Headline(got))
	}
	return nil
}

func missingLibrary(spec trial.Spec, code *trial.Code, cell int, library string) *trial.Explanation {
	advice := "install the library, or pass --image with an image that has it"
	switch image := code.Fingerprint.Image; {
	case spec.Environment.Image != "":
		return trial.Explain("Cell %d needs the system library %s, which is missing from the image.", cell, library)
	case image != nil && image.Ref != "":
		advice = "pass --image captured to replay in the reporter's image"
	case strings.HasPrefix(library, "libcu") && !strings.HasPrefix(library, "libcuda.") && cmp.Or(spec.Environment.CUDA, trial.Host) == trial.Host:
		advice = "pass --cuda captured to install the reporter's CUDA"
	}
	return trial.Explain("Cell %d needs the system library %s, which is missing from this machine.", cell, library).WithHint("%s", advice)
}

// NoLoopback explains that processes cannot connect to each other. need is a sentence that says why they have to.
func NoLoopback(need string) *trial.Explanation {
	return trial.Explain("%s The sandbox has no loopback interface, because this machine does not allow a private network.", need).
		WithHint("run `reprobox doctor` to see how to get bubblewrap, which provides one").
		WithHint("or pass --allow-network to use this machine's own network")
}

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
