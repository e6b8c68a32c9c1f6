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
	// Commit is the one that brought the failure or, for a boundary that is a fix, ended it. Commits is the search for it.
	Commit  *Commit       `json:"commit,omitempty"`
	Commits *CommitSearch `json:"commits,omitempty"`
	// Functions are those of the traceback that differ across the boundary, the innermost first.
	Functions []FunctionChange `json:"functions,omitempty"`
	// Unfinished means that the budget ran out. The same search goes on from there.
	Unfinished bool `json:"unfinished,omitempty"`
	// Image is the boundary among container images, if those were searched. The one above is then that of a package in it, or this again.
	Image *Boundary `json:"image,omitempty"`
	// Steps are the boundaries at which a value, time or memory changes, the nearest to the bad end first. Series has Package's measures, oldest first.
	Steps  []Step     `json:"steps,omitempty"`
	Series []Measured `json:"series,omitempty"`
	// AlsoChanged are the other packages that differ across the boundary.
	AlsoChanged []Change `json:"also_changed"`
	// Culprits are the packages whose change matters: Package itself, or those that move with it. Culprit has them joined by "and".
	Culprits []string `json:"culprits,omitempty"`
	Culprit  string   `json:"culprit,omitempty"`
	// Pins are requirements that install over the reporter's environment, and with which a trial got past the failure.
	Pins []string `json:"pins,omitempty"`
	// GoodPython is the version that the passing release ran on, if that is not the reporter's.
	GoodPython string `json:"good_python,omitempty"`
	// Reworded is the release nearest the boundary that fails in the captured words, if the one at it does not.
	Reworded string `json:"reworded,omitempty"`
	// Errors is set where releases fail at the captured point with other errors. It has each with its first release, oldest first.
	Errors []ErrorSince `json:"errors,omitempty"`
	// LaterFailure is what the good side fails with, after it has got past the captured failure.
	LaterFailure string `json:"later_failure,omitempty"`
	// SameErrorLater means that it is the captured error again.
	SameErrorLater bool `json:"same_error_later,omitempty"`
	// Margin says how far past the failure the good side was, if it was stopped before its end.
	Margin string `json:"margin,omitempty"`
	// Independent are further changes from a good environment, each of which breaks the code by itself.
	Independent []Boundary `json:"independent,omitempty"`
	// Workarounds are older changes that explain the failure too. Each goes from the captured release to one with which the code passed.
	Workarounds []Change `json:"workarounds,omitempty"`
	// Searched are the suspects of which another release gave an answer. NotSearched are the other suspects.
	Searched    []Searched    `json:"searched,omitzero"`
	NotSearched []NotSearched `json:"not_searched,omitzero"`
	// PassesWith lists what made the code pass where no older release did: a variable, the CPU or the newest release.
	PassesWith []string `json:"passes_with,omitempty"`
	// Differences are those in hardware, system and variables between the good environment and the reporter's.
	Differences []Change `json:"differences,omitempty"`
	// StandIns name the inputs for which the trials had synthetic data.
	StandIns []string `json:"stand_ins,omitempty"`
	// Needs holds the flags of `capture` for the real inputs, where a missing file or stand-ins left the question open.
	Needs []string `json:"needs,omitempty"`
	// FailureRate is set for a failure that comes and goes. Confidence is the least chance that the runs at the boundary are no accident.
	FailureRate float64 `json:"failure_rate,omitempty"`
	Confidence  float64 `json:"confidence,omitempty"`
	// ByName means that the failure is a missing name, which the passing wheel has and the failing one lacks. Chance cannot explain that.
	ByName bool `json:"by_name,omitempty"`
	// Trials are those of Package's releases or, with no package, of the first suspect's, in the order in which they ran. OtherTrials are the rest.
	Trials      []Trial  `json:"trials"`
	OtherTrials []Trial  `json:"other_trials,omitempty"`
	Links       []string `json:"links,omitempty"`
	Notes       []string `json:"notes,omitempty"`
	// Repeat holds the flags that go straight to the same answer.
	Repeat []string `json:"repeat,omitempty"`
	Digest string   `json:"digest"`
	// Machine, Fingerprint and Isolation are those of the run at the bad end.
	Machine     string       `json:"machine,omitempty"`
	Fingerprint *Fingerprint `json:"fingerprint,omitempty"`
	Isolation   *Isolation   `json:"isolation,omitempty"`
	// PrivateInputs are as a Replay has them, for all trials but those of Commits.
	PrivateInputs []string `json:"private_inputs,omitempty"`
}

// Boundary is where in a package's releases a failure comes or goes.
type Boundary struct {
	Package string `json:"package"`
	// LastGood and FirstBad bound a regression.
	LastGood string `json:"last_good,omitempty"`
	FirstBad string `json:"first_bad,omitempty"`
	// LastBad and FirstFixed bound a fix.
	LastBad    string `json:"last_bad,omitempty"`
	FirstFixed string `json:"first_fixed,omitempty"`
	// Untested are the releases between the bounds that gave no answer. The trials have their reasons.
	Untested []string `json:"untested"`
	// Together are the changes that belong to this one: of packages that move with it, or from a good environment that it was not shown to break without them.
	Together []Change `json:"together,omitempty"`
}

// ErrorSince is an error, in one line, and the first release that has it. Captured marks the reporter's own.
type ErrorSince struct {
	Version  string `json:"version"`
	Error    string `json:"error"`
	Captured bool   `json:"captured,omitempty"`
}

// Commit is one of a repository's.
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
	// Candidates are those of which one is the commit, oldest first, where some gave no answer.
	Candidates []Commit `json:"candidates,omitempty"`
	// Trials have commits for their versions.
	Trials []Trial `json:"trials"`
	// PrivateInputs are as a Replay has them, for these trials.
	PrivateInputs []string `json:"private_inputs,omitempty"`
}

// FunctionChange is how a function differs between two releases, its docstring aside.
type FunctionChange struct {
	File     string `json:"file"`
	Function string `json:"function"`
	// Diff is a unified one, from the older release to the newer.
	Diff string `json:"diff"`
}

// Searched says how far the trials took a package, or Python.
type Searched struct {
	Package string `json:"package"`
	// Oldest and Newest are among the releases that gave an answer.
	Oldest string `json:"oldest"`
	Newest string `json:"newest"`
	// Released is the date of Oldest, where it is known, and Python the minor version that it ran on.
	Released string `json:"released,omitempty"`
	Python   string `json:"python"`
}

// NotSearched is a suspect that no trial has moved.
type NotSearched struct {
	Package string `json:"package"`
	Reason  string `json:"reason"`
}

// Change is one thing's two values, the older first. A value is empty where the thing is absent.
type Change struct {
	// Kind is empty for a package.
	Kind string `json:"kind,omitempty" jsonschema:"enum=hardware,enum=system,enum=environment"`
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
}

// LoadedSuffix ends the Name of a Change in a library that the runs had loaded.
const LoadedSuffix = " (loaded)"

// Trial is one question of a bisection, and its answer.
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
	// Reference is the trial that Measure was compared with, if that is not the bad end.
	Reference string `json:"reference,omitempty"`
	// GotPast, StoppedEarly and StillBroken are as a Replay has them.
	GotPast      bool `json:"got_past,omitempty"`
	StoppedEarly bool `json:"stopped_early,omitempty"`
	StillBroken  bool `json:"still_broken,omitempty"`
	// Runs is set if it took more than one.
	Runs int `json:"runs,omitempty"`
	// Released is the release's date, where the index gives one.
	Released string `json:"released,omitempty"`
	Yanked   bool   `json:"yanked,omitempty"`
	// CUDA and CuDNN are the versions that the run loaded.
	CUDA  string `json:"cuda,omitempty"`
	CuDNN string `json:"cudnn,omitempty"`
	// Confirmation marks a release at the boundary being run again.
	Confirmation bool `json:"confirmation,omitempty"`
	// Resumed marks an answer that an interrupted bisection had recorded.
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
