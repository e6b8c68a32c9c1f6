package trial

import (
	"time"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// Observation is what happened in one run. It holds no verdict, and no path of the run's scratch folder.
type Observation struct {
	// NoData says why the code was not started: its stand-ins could not be made, or its models fetched.
	NoData string
	// Processes is empty if no cell began, and else has the process of the cells, which speaks for those that it started.
	Processes []Process
	// Limit names the limit that ended the run: time, output, memory, processes or disk. It is "stopped" for one that had shown enough.
	Limit string
	// Counts say how far the run got along the captured failure's traceback.
	Counts journal.Counts
	// Allowed holds the limits as they were applied.
	Allowed Allowance
	// Isolated is false if nothing was closed to the code.
	Isolated bool
	// NoLoopback means that the run's processes could not connect to each other's ports.
	NoLoopback bool
	// Supervised means that Landlock's supervisor answered some of the run's system calls.
	Supervised bool
	// StandIns name the inputs for which the run had synthetic data.
	StandIns []string
	// Refusals are sentences on what the code asked for from outside, and was denied. Outage is the error of a download that failed.
	Refusals []string
	Outage   string
	// Withheld says which private input the code asked for and was denied, or is empty. PrivateHub means that it could read one of the hub's.
	Withheld   string
	PrivateHub bool
	// Notes say where what it was given may not be the reporter's.
	Notes []string
	// Reading is the symptom's, or nil. Warnings are those that have its text; with LogCut, there may have been more.
	Reading  *schemas.Reading
	Warnings []schemas.Failure
	LogCut   bool
	// Deprecations are those of all processes, if the spec asks for them.
	Deprecations []schemas.Failure
	// Installed are the environment's packages, if the spec asks for them.
	Installed []schemas.Package
	// Suggestions are those of a traced run.
	Suggestions string
	// Variables are the environment variables that the run started with.
	Variables map[string]string
	// Fingerprint is nil if Python did not start.
	Fingerprint *schemas.Fingerprint
	// IdleGPU names a framework that found a GPU when asked after the run, and had not looked for one in it.
	IdleGPU string
	// Output is the end of what the run printed, and LastError the last line of its error stream.
	Output, LastError string
	Seconds           float64
}

// Allowance is how much a run could use.
type Allowance struct {
	Time           time.Duration
	Memory, Output uint64
}

// Process is how one process ended.
type Process struct {
	// Cell is the number of the last cell that began. Outcome is that cell's, or empty if it did not end.
	Cell    int
	Outcome string
	// Done means that the process came to the end of its work, be that an exception.
	Done bool
	// Exception is what lies at the bottom of the one that ended the last cell, and may be a child's
	// death. Death is the crash or the hang that ended the process.
	Exception, Death *schemas.Failure
	// Ignored is the failure of a child or a test that the last cell went past.
	Ignored *schemas.Failure
	// Tests maps the id of each test that the last cell began to its outcome.
	Tests map[string]string
	// Stray is the Python that ran the captured failure's command, if that is not the trial's.
	Stray string
	// Notes say what could not be run as it was written.
	Notes []schemas.Note
}
