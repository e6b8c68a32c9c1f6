package schemas

// The outcomes of a Pinning.
const (
	Works    = "works"
	Partly   = "partly"
	NotFound = "not-found"
)

// Pinning is the output of `pin`.
type Pinning struct {
	// Outcome is works only if a run of all of the code, with Pins and Python, had no failure.
	Outcome string `json:"outcome" jsonschema:"enum=works,enum=partly,enum=not-found"`
	// Summary is the answer in one sentence.
	Summary string `json:"summary"`
	// Pins are requirements, NAME==VERSION, for each of the user's packages that must change, and for any that must be added.
	// If Python must change, they cover the packages for which a new environment would otherwise get the wrong release.
	Pins []string `json:"pins"`
	// Python is the minor version to use, if that must change.
	Python string `json:"python,omitempty"`
	// Install has the commands that apply them, in order.
	Install []string `json:"install,omitempty"`
	// Causes explain the failures that the pins fix, in the order in which the code hits them.
	Causes []PinCause `json:"causes"`
	// AlsoNeeded are the failures that the pins for Causes would introduce, and that further pins prevent.
	AlsoNeeded []PinCause `json:"also_needed,omitempty"`
	// Remaining are the failures that are left.
	Remaining []Unfixed `json:"remaining,omitempty"`
	// StoppedEarly means that the code was still working, and was stopped after RunSeconds.
	StoppedEarly bool    `json:"stopped_early,omitempty"`
	RunSeconds   float64 `json:"run_seconds,omitempty"`
	// Unfinished means that the budget ran out.
	Unfinished bool `json:"unfinished,omitempty"`
	// GoodEnv names the environment that the search started from, if it had one.
	GoodEnv string   `json:"good_env,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// PinCause is a failure, and the release that introduced it.
type PinCause struct {
	// Package may be python. It is empty if no single package was shown to be the cause.
	Package  string `json:"package"`
	LastGood string `json:"last_good"`
	FirstBad string `json:"first_bad"`
	// FirstFixed is set in place of LastGood and FirstBad if the user's release is too old.
	FirstFixed string `json:"first_fixed,omitempty"`
	// Untested are the releases between the bounds that could not be tested.
	Untested []string `json:"untested,omitempty"`
	// Culprits are the packages whose change causes the failure, if they are other packages that change with Package.
	Culprits []string `json:"culprits,omitempty"`
	FailureSummary
	Links []string `json:"links,omitempty"`
	// Deprecation is the warning that LastGood gives at the failing line.
	// DeprecatedIn is the library that made the deprecated call, or empty for the user's own code.
	Deprecation  string `json:"deprecation,omitempty"`
	DeprecatedIn string `json:"deprecated_in,omitempty"`
	// Upgrade is a requirement for a package's newest release, with which a run passed without downgrading Package.
	// It is among the pins if it upgrades Package itself.
	Upgrade string `json:"upgrade,omitempty"`
}

// FailureSummary is a one-line error, the cell, file or test where it occurred, and the line of the user's code that led to it.
type FailureSummary struct {
	Error string `json:"error"`
	Where string `json:"where"`
	Code  string `json:"code,omitempty"`
}

// Unfixed is a failure that no pins were found for. Only Reason is set for code that was not run.
type Unfixed struct {
	FailureSummary
	Reason string `json:"reason"`
}
