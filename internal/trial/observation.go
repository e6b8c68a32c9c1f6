package trial

import (
	"time"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// Observation is what happened in one run. It holds no verdict, and no path of the run's scratch folder.
type Observation struct {
	// NotStarted says why the code was not started, for example because synthetic data or a model was unavailable. It is usually nil.
	NotStarted *Explanation
	// Processes is empty if no cell started. Otherwise it has the process that ran the cells, which includes its children's failures.
	Processes []Process
	// Limit names the limit that ended the run: time, output, memory, processes or disk. It is "stopped" if the run had shown enough.
	Limit string
	// Counts say how far the run got along the captured failure's traceback.
	Counts journal.Counts
	// Allowed holds the limits as they were applied.
	Allowed AppliedLimits
	// Sandboxed is false if the code ran with no sandbox at all.
	Sandboxed bool
	// NoLoopback means that the run's processes could not connect to each other's ports.
	NoLoopback bool
	// Supervised means that Landlock's supervisor answered some of the run's system calls.
	Supervised bool
	// StandIns name the inputs for which the run had synthetic data.
	StandIns []string
	// Refusals describe the models and downloads that the code was denied. Outage is the error of a download that failed.
	Refusals []string
	Outage   string
	// Withheld describes a private input that the code was denied, or is empty. PrivateHub means that the code
	// could read files from the Hugging Face Hub that may be private.
	Withheld   string
	PrivateHub bool
	// Notes say where the run's inputs may differ from the reporter's.
	Notes []string
	// Reading is the symptom's measurement, or nil. Warnings are those that match the symptom's text.
	// LogTruncated means that there may have been more.
	Reading      *schemas.Reading
	Warnings     []schemas.Failure
	LogTruncated bool
	// Deprecations are the deprecation warnings of all processes, if the spec asks for them.
	Deprecations []schemas.Failure
	// Installed are the environment's packages, if the spec asks for them.
	Installed []schemas.Package
	// Suggestions are written by a traced run, as lines of JSON.
	Suggestions string
	// Variables are the environment variables that the run started with.
	Variables map[string]string
	// Fingerprint is nil if Python did not start.
	Fingerprint *schemas.Fingerprint
	// IdleGPU names a framework that did not look for a GPU during the run, but found one when asked afterwards.
	IdleGPU string
	// Output is the end of what the run printed, and LastError the last line of its error stream.
	Output, LastError string
	Seconds           float64
}

// AppliedLimits is how much a run could use.
type AppliedLimits struct {
	Time           time.Duration
	Memory, Output uint64
}

// Process is how one process ended.
type Process struct {
	// Cell is the number of the last cell that began. Outcome is that cell's, or empty if it did not end.
	Cell    int
	Outcome string
	// Done means that the process finished its cells, possibly with an exception.
	Done bool
	// Exception is the innermost failure behind the exception that ended the last cell. It may be the crash of a
	// child process. Death is the crash or hang that ended this process.
	Exception, Death *schemas.Failure
	// Ignored is a failure in a child process or a test that did not stop the last cell.
	Ignored *schemas.Failure
	// Tests maps the id of each test that the last cell began to its outcome.
	Tests map[string]string
	// OtherPython is the Python that ran the failing command, if it was not the trial's own.
	OtherPython string
	// Notes say what could not be run as it was written.
	Notes []schemas.Note
}
