package schemas

import "slices"

// Verdict says how a run compares with the captured failure.
type Verdict string

// The four verdicts.
const (
	Reproduced   Verdict = "reproduced"
	Passed       Verdict = "passed"
	Different    Verdict = "different"
	Inconclusive Verdict = "inconclusive"
)

// The strengths of a reproduction.
const (
	Exact = "exact"
	Weak  = "weak"
)

// Replay is the output of `replay`.
type Replay struct {
	Verdict Verdict `json:"verdict" jsonschema:"enum=reproduced,enum=passed,enum=different,enum=inconclusive"`
	Reason  string  `json:"reason"`
	// Hints say what the user can do about the result.
	Hints []string `json:"hints,omitempty"`
	// Match is set when the verdict is reproduced.
	Match string `json:"match,omitempty" jsonschema:"enum=exact,enum=weak"`
	// Reworded is set when the failure is reproduced with another message.
	Reworded bool `json:"reworded,omitempty"`
	// GotPast means that the run went beyond the failure point. It may have failed later.
	GotPast bool `json:"got_past,omitempty"`
	// StoppedEarly means that the code was still running, and was stopped. Reason says how far it had got.
	StoppedEarly bool `json:"stopped_early,omitempty"`
	// StillBroken means that the run failed at the failure point, with a different error.
	StillBroken bool `json:"still_broken,omitempty"`
	// NotReached means that the run ended without reaching the failure point.
	NotReached bool `json:"not_reached,omitempty"`
	// NoPython means that nothing ran, because the requested Python is not available.
	NoPython bool `json:"no_python,omitempty"`
	// Point is set when the verdict is reproduced. Uncounted means that some other verdict was reached without a failure point
	// from a run on this machine, which could change the verdict.
	Point     *Point `json:"point,omitempty"`
	Uncounted bool   `json:"uncounted,omitempty"`
	// Needs holds the `capture` flags that would include a missing file that made the run fail.
	Needs []string `json:"needs,omitempty"`
	// Failure is this run's, or null.
	Failure *Failure `json:"failure" jsonschema:"nullable"`
	// Measure is set for a bundle about a value, time or memory.
	Measure *Measure `json:"measure,omitempty"`
	// Reading is the raw measurement behind Measure. It is never printed or stored.
	Reading *Reading `json:"-"`
	// Deprecations are the run's deprecation warnings, if they were requested. They are never printed or stored.
	Deprecations []Failure `json:"-"`
	// Installed describes the run's packages, if that was requested. It is never printed or stored.
	Installed []Package `json:"-"`
	// Suggestions are a traced run's suggestions, as lines of JSON. Repairs are the repairs that the environment needed, as JSON.
	// Neither is printed or stored.
	Suggestions, Repairs string       `json:"-"`
	Differences          []Difference `json:"differences"`
	Isolation            Isolation    `json:"isolation"`
	Digest               string       `json:"digest"`
	// PrivateInputs name what the code could read apart from the bundle and public data.
	// If there are any, posts and receipts include no text from the run.
	PrivateInputs []string `json:"private_inputs,omitempty"`
	// Machine is "local" or the --on target. Device is cpu or gpu: the device that was requested, or else the one that was used.
	Machine string `json:"machine,omitempty"`
	Device  string `json:"device,omitempty"`
	// With lists the requirements that replaced captured packages.
	With []string `json:"with,omitempty"`
	// Lost means that the remote machine returned no result.
	Lost bool `json:"lost,omitempty"`
	// StandIns name the inputs for which this run had synthetic data.
	StandIns []string `json:"stand_ins,omitempty"`
	// CellsLeftOut are the numbers of the slow cells that a check did not run.
	CellsLeftOut []int `json:"cells_left_out,omitempty"`
	// Packages maps the names in this run's environment to their versions.
	Packages    map[string]string `json:"packages,omitempty"`
	Fingerprint *Fingerprint      `json:"fingerprint,omitempty"`
	Notes       []string          `json:"notes,omitempty"`
	// Output is the end of what the run printed.
	Output  string  `json:"output,omitempty"`
	Seconds float64 `json:"seconds"`
	// RunSeconds is the part of Seconds that the code took.
	RunSeconds float64 `json:"run_seconds,omitempty"`
	// Runs lists a matrix's runs.
	// The fields above then describe the most informative run, and Reason says what separates the failing runs from the passing ones.
	Runs []Replay `json:"runs,omitempty"`
}

// IsGood reports whether a run shows that the captured failure is absent.
func (r *Replay) IsGood() bool { return r.Verdict == Passed || r.GotPast }

// JoinInputs returns a new list of private inputs, sorted and without duplicates. It is nil if there are none.
func JoinInputs(inputs []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(inputs, more))))
}

// Difference is one way in which a run's machine or environment is unlike the reporter's.
type Difference struct {
	Kind string `json:"kind" jsonschema:"enum=hardware,enum=system,enum=package,enum=environment"`
	Name string `json:"name"`
	// Captured or Here is empty if the item is absent on that side.
	Captured string `json:"captured"`
	Here     string `json:"here"`
}

// Isolation describes the sandbox that a run used.
type Isolation struct {
	Mechanism string `json:"mechanism" jsonschema:"enum=bubblewrap,enum=landlock,enum=none"`
	// Complete means that the sandbox is strong enough for untrusted code.
	Complete bool `json:"complete"`
	// Isolated and NotIsolated name what the sandbox did and did not block.
	Isolated    []string `json:"isolated"`
	NotIsolated []string `json:"not_isolated"`
}
