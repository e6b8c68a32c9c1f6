package ledger

import (
	"cmp"
	"maps"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/strategy/guess"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// Result is a trial with the run that decides it. A nil Result means that the trial has yet to be run.
type Result struct {
	Trial
	Run *schemas.Replay
	// Runs counts the runs with the current margin. Wider is a run with a wider margin, or nil.
	Runs  int
	Wider *schemas.Replay
}

// Status returns the status of the run, or Any for a nil Result.
func (r *Result) Status() Status {
	if r == nil {
		return Any
	}
	return statusOf(r.Run)
}

// Passes reports whether the run got past the failure.
func (r *Result) Passes() bool { return r.Status() == Good }

// Reproduces reports whether the run had the captured failure.
func (r *Result) Reproduces() bool { return r.Status() == Bad }

// Fails reports whether the run failed at the failure point, with any error.
func (r *Result) Fails() bool { return r.Status() == Bad || r.Status() == Broken }

// IsUndecided reports whether the trial has been run, and neither passes nor reproduces the failure.
func (r *Result) IsUndecided() bool { return r.Status() == Broken || r.Status() == Untestable }

// Ran reports whether the code ran far enough to pass or to fail in some way.
func (r *Result) Ran() bool { return r.Run.Verdict != schemas.Inconclusive || r.Passes() }

// FailsLike reports whether two results fail at the failure point with the same error.
func (r *Result) FailsLike(other *Result) bool {
	if r.Reproduces() || other.Reproduces() {
		return r.Reproduces() && other.Reproduces()
	}
	return r.Fails() && other.Fails() && oracle.SameError(r.Run.Failure, other.Run.Failure)
}

// Longest returns the run with the widest margin.
func (r *Result) Longest() *schemas.Replay { return cmp.Or(r.Wider, r.Run) }

// RanOn returns the minor version of the run's Python, or "" if nothing ran.
func (r *Result) RanOn() string {
	if r.Run.Fingerprint == nil {
		return ""
	}
	return pyenv.Minor(r.Run.Fingerprint.Python.Version)
}

// Stack returns the run's CUDA and cuDNN.
func (r *Result) Stack() cuda.Stack { return cuda.StackOf(r.Run.Packages) }

// Version returns the release of a package, a library or Python that the run had, or "".
func (r *Result) Version(name string) string {
	if name == frameworks.Python {
		return r.RanOn()
	}
	if cuda.IsLibrary(name) {
		return r.Stack().Of(name)
	}
	for _, each := range frameworks.Released(name) {
		if version := r.Run.Packages[each]; version != "" {
			return pep440.Public(version)
		}
	}
	return ""
}

// IsReworded reports whether the failure was reproduced with a different message. Only the first line of the message is compared.
func (r *Result) IsReworded(captured *schemas.Failure) bool {
	firstLine := func(failure *schemas.Failure) string { return strings.TrimSuffix(oracle.Headline(failure), ".") }
	return r.Reproduces() && (r.Run.Reworded || r.Run.Match == schemas.Weak) && firstLine(r.Run.Failure) != firstLine(captured)
}

// HasMissingName reports whether the run failed because the user's own code used a module, attribute or keyword that does not exist.
func (r *Result) HasMissingName() bool {
	if !r.IsUndecided() || r.Run.Verdict != schemas.Different || r.Run.Failure == nil {
		return false
	}
	frames := r.Run.Failure.Frames
	return len(frames) > 0 && trial.IsUsers(frames[len(frames)-1]) && guess.IsMissingName(r.Run.Failure)
}

// Differences lists what differs from one result's environment to another's: packages, loaded libraries and Python.
func Differences(from, to *Result) []schemas.Change {
	return freeze.Changes("", from.environment(), to.environment())
}

func (r *Result) environment() map[string]string {
	all := map[string]string{frameworks.Python: r.RanOn()}
	maps.Copy(all, r.Run.Packages)
	if f := r.Run.Fingerprint; f != nil {
		all["CUDA"+schemas.LoadedSuffix], all["cuDNN"+schemas.LoadedSuffix] = host.Loaded(*f, "cuda"), host.Loaded(*f, "cudnn")
	}
	return all
}
