package schemas

import "time"

// The outcomes of a Bisection.
const (
	Found          = "found"
	Range          = "range"
	NotAVersionBug = "not-a-version-bug"
	Inconsistent   = "inconsistent"
)

// Bisection is the output of `bisect`.
type Bisection struct {
	Outcome string `json:"outcome" jsonschema:"enum=found,enum=range,enum=not-a-version-bug,enum=inconsistent"`
	// Summary is the answer in one sentence. Reason starts with it.
	Summary string `json:"summary,omitempty"`
	Reason  string `json:"reason"`
	// Hints say what the user can do about the result.
	Hints []string `json:"hints,omitempty"`
	// Boundary's package is empty unless the outcome is found or range.
	Boundary
	// Commit is the commit that introduced the failure or, if the boundary is a fix, fixed it. Commits describes the search for it.
	Commit  *Commit       `json:"commit,omitempty"`
	Commits *CommitSearch `json:"commits,omitempty"`
	// Functions are the traceback's functions that differ across the boundary, innermost first.
	Functions []FunctionChange `json:"functions,omitempty"`
	// Unfinished means that the budget ran out. Running the same command again resumes the search.
	Unfinished bool `json:"unfinished,omitempty"`
	// Image is the boundary among container images, if images were searched.
	// The main boundary is then that of a package in the image or, if none was found, the same as Image.
	Image *Boundary `json:"image,omitempty"`
	// Steps are the boundaries at which a value, time or memory use changes, starting with the one nearest the failing release.
	// Series has the measurement for each of Package's tested releases, oldest first.
	Steps  []Step     `json:"steps,omitempty"`
	Series []Measured `json:"series,omitempty"`
	// AlsoChanged are the other packages that differ across the boundary.
	AlsoChanged []Change `json:"also_changed"`
	// Culprits are the packages whose change causes the failure: Package itself, or packages that change with it.
	// Culprit is the same list, joined by "and".
	Culprits []string `json:"culprits,omitempty"`
	Culprit  string   `json:"culprit,omitempty"`
	// Pins are requirements that install over the reporter's environment, and with which a trial got past the failure.
	Pins []string `json:"pins,omitempty"`
	// GoodPython is the Python version that the passing release ran on, if it differs from the reporter's.
	GoodPython string `json:"good_python,omitempty"`
	// Reworded is the release nearest the boundary that fails with the captured message.
	// It is set only if the failing release at the boundary has a different message.
	Reworded string `json:"reworded,omitempty"`
	// Errors is set if some releases fail at the captured failure point with other errors.
	// It lists each error with its first release, oldest first.
	Errors []ErrorSince `json:"errors,omitempty"`
	// LaterFailure is the error that the passing release hits after it gets past the captured failure.
	LaterFailure string `json:"later_failure,omitempty"`
	// SameErrorLater means that LaterFailure is the captured error again.
	SameErrorLater bool `json:"same_error_later,omitempty"`
	// Margin says how far past the failure point the passing run was, if it was stopped early.
	Margin string `json:"margin,omitempty"`
	// Independent are other changes since the good environment, each of which breaks the code by itself.
	Independent []Boundary `json:"independent,omitempty"`
	// Workarounds are older changes that also explain the failure.
	// Each goes from the captured release to a release with which the code passed.
	Workarounds []Change `json:"workarounds,omitempty"`
	// Searched are the suspects for which at least one other release could be tested. NotSearched are the remaining suspects.
	Searched    []Searched    `json:"searched,omitzero"`
	NotSearched []NotSearched `json:"not_searched,omitzero"`
	// PassesWith lists what made the code pass when no older release did: an environment variable, the CPU or the newest release.
	PassesWith []string `json:"passes_with,omitempty"`
	// Differences lists how hardware, system and environment variables differ between the good environment and the reporter's.
	Differences []Change `json:"differences,omitempty"`
	// StandIns name the inputs for which the trials had synthetic data.
	StandIns []string `json:"stand_ins,omitempty"`
	// Needs holds the `capture` flags that include the real inputs, if a missing file or synthetic data prevented an answer.
	Needs []string `json:"needs,omitempty"`
	// FailureRate is set for a flaky failure.
	// Confidence is a lower bound on the confidence that the results at the boundary are not due to flakiness.
	FailureRate float64 `json:"failure_rate,omitempty"`
	Confidence  float64 `json:"confidence,omitempty"`
	// ByName means that the failure is a missing name, which is in the passing wheel and not in the failing one.
	// Flakiness cannot explain that.
	ByName bool `json:"by_name,omitempty"`
	// Trials are the trials of Package's releases (or the first suspect's, if there is no Package), in the order in which they ran.
	// OtherTrials are the rest.
	Trials      []Trial  `json:"trials"`
	OtherTrials []Trial  `json:"other_trials,omitempty"`
	Links       []string `json:"links,omitempty"`
	Notes       []string `json:"notes,omitempty"`
	// Repeat holds the flags with which `bisect` goes straight to the same answer.
	Repeat []string `json:"repeat,omitempty"`
	Digest string   `json:"digest"`
	// Machine, Fingerprint and Isolation describe the run of the failing release from which the search started.
	Machine     string       `json:"machine,omitempty"`
	Fingerprint *Fingerprint `json:"fingerprint,omitempty"`
	Isolation   *Isolation   `json:"isolation,omitempty"`
	// PrivateInputs has the same meaning as in Replay. It covers all trials except those of Commits.
	PrivateInputs []string `json:"private_inputs,omitempty"`
}

// Boundary is the place in a package's releases where a failure appears or disappears.
type Boundary struct {
	Package string `json:"package"`
	// LastGood and FirstBad bound a regression.
	LastGood string `json:"last_good,omitempty"`
	FirstBad string `json:"first_bad,omitempty"`
	// LastBad and FirstFixed bound a fix.
	LastBad    string `json:"last_bad,omitempty"`
	FirstFixed string `json:"first_fixed,omitempty"`
	// Untested are the releases between the bounds that could not be tested. Their trials give the reasons.
	Untested []string `json:"untested"`
	// Together are the changes that belong with this one: those of packages that change with it, or other changes since the
	// good environment without which it was not shown to break the code.
	Together []Change `json:"together,omitempty"`
}

// ErrorSince is a one-line error and the first release that raises it. Captured marks the reporter's error.
type ErrorSince struct {
	Version  string `json:"version"`
	Error    string `json:"error"`
	Captured bool   `json:"captured,omitempty"`
}

// Commit is a commit in a package's repository.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	// Date is the day on which it was committed.
	Date        string `json:"date"`
	PullRequest string `json:"pull_request,omitempty"`
}

// CommitSearch is the search of a repository between two releases.
type CommitSearch struct {
	Package string `json:"package,omitempty"`
	Reason  string `json:"reason"`
	// Candidates lists the commits that may be the answer, oldest first. It is set if untestable commits prevented an exact answer.
	Candidates []Commit `json:"candidates,omitempty"`
	// Trials have a commit as their Version.
	Trials []Trial `json:"trials"`
	// PrivateInputs has the same meaning as in Replay. It covers these trials.
	PrivateInputs []string `json:"private_inputs,omitempty"`
}

// FunctionChange is how a function differs between two releases, ignoring its docstring.
type FunctionChange struct {
	File     string `json:"file"`
	Function string `json:"function"`
	// Diff is a unified diff, from the older release to the newer.
	Diff string `json:"diff"`
}

// Searched is the range of releases that were tested for a package, or for Python.
type Searched struct {
	Package string `json:"package"`
	// Oldest and Newest count only releases that could be tested.
	Oldest string `json:"oldest"`
	Newest string `json:"newest"`
	// Released is the date of Oldest, where it is known, and Python the minor version that it ran on.
	Released string `json:"released,omitempty"`
	Python   string `json:"python"`
}

// NotSearched is a suspect for which no other release was tested.
type NotSearched struct {
	Package string `json:"package"`
	Reason  string `json:"reason"`
}

// Change is the old and the new value of a package version or a setting. A value is empty on the side where the item is absent.
type Change struct {
	// Kind is empty for a package.
	Kind string `json:"kind,omitempty" jsonschema:"enum=hardware,enum=system,enum=environment"`
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
}

// LoadedSuffix ends the Name of a Change in a native library that the runs loaded.
const LoadedSuffix = " (loaded)"

// Trial is one configuration that a bisection tested, and its verdict.
type Trial struct {
	Package string `json:"package,omitempty"`
	Version string `json:"version"`
	// Change says what else this trial altered.
	Change  string   `json:"change,omitempty"`
	Verdict Verdict  `json:"verdict" jsonschema:"enum=reproduced,enum=passed,enum=different,enum=inconclusive"`
	Reason  string   `json:"reason"`
	Match   string   `json:"match,omitempty" jsonschema:"enum=exact,enum=weak"`
	Seconds float64  `json:"seconds"`
	Measure *Measure `json:"measure,omitempty"`
	// Reference is the trial that Measure was compared with, unless that is the failing release from which the search started.
	Reference string `json:"reference,omitempty"`
	// GotPast, StoppedEarly and StillBroken have the same meanings as in Replay.
	GotPast      bool `json:"got_past,omitempty"`
	StoppedEarly bool `json:"stopped_early,omitempty"`
	StillBroken  bool `json:"still_broken,omitempty"`
	// Runs is the number of runs, if there was more than one.
	Runs int `json:"runs,omitempty"`
	// Released is the release's date, where the index gives one.
	Released string `json:"released,omitempty"`
	Yanked   bool   `json:"yanked,omitempty"`
	// CUDA and CuDNN are the versions that the run loaded.
	CUDA  string `json:"cuda,omitempty"`
	CuDNN string `json:"cudnn,omitempty"`
	// Confirmation marks a rerun of a release at the boundary.
	Confirmation bool `json:"confirmation,omitempty"`
	// Resumed marks a result that was recorded by an earlier, interrupted bisection.
	Resumed bool `json:"resumed,omitempty"`
}

// BisectRecord is one line of the file that lets a bisection resume.
type BisectRecord struct {
	// Setup is the key of what was run, and Repeat counts the earlier runs of that same setup.
	Setup  string    `json:"setup"`
	Repeat int       `json:"repeat"`
	Time   time.Time `json:"time"`
	Run    Replay    `json:"run"`
}

// Diff is the output of `diff`.
type Diff struct {
	From    string   `json:"from"`
	To      string   `json:"to"`
	Changes []Change `json:"changes"`
}
