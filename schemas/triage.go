package schemas

// Triage is the output of `triage`.
type Triage struct {
	// Reproduces, Since and Fixed sum up the rest. Since is yes if the release that brought the failure is known, and no if none did.
	Reproduces Answer `json:"reproduces"`
	Since      Answer `json:"since"`
	Fixed      Answer `json:"fixed"`
	// Pins are those of the fix, if one has been released, and else those of the last good release.
	Pins   []string `json:"pins,omitempty"`
	Replay *Replay  `json:"replay,omitempty"`
	// Newest are the runs with the newest release of the first suspect, of the culprit and of the libraries in the traceback, and with the repository's HEAD.
	Newest    []Newest   `json:"newest,omitempty"`
	Bisection *Bisection `json:"bisection,omitempty"`
	Shrinking *Shrinking `json:"shrinking,omitempty"`
	// Unfinished names the steps that the budget cut short or left no time for.
	Unfinished []string `json:"unfinished,omitempty" jsonschema:"enum=replay,enum=newest,enum=bisect,enum=commit,enum=fix,enum=shrink"`
	Notes      []string `json:"notes,omitempty"`
	// PrivateInputs are as a Replay has them, for the runs in Newest.
	PrivateInputs []string `json:"private_inputs,omitempty"`
	Digest        string   `json:"digest"`
}

// Answers are the three of a Triage.
type Answers struct {
	Reproduces Answer `json:"reproduces"`
	Since      Answer `json:"since"`
	Fixed      Answer `json:"fixed"`
}

// Answer is that to one question.
type Answer struct {
	Answer string `json:"answer" jsonschema:"enum=yes,enum=no,enum=unknown"`
	Reason string `json:"reason"`
}

// The answers.
const (
	Yes     = "yes"
	No      = "no"
	Unknown = "unknown"
)

// Newest is a trial of a package's latest code.
type Newest struct {
	Package string `json:"package"`
	// Version is the newest release's. It is empty for the repository's HEAD, which is Commit.
	Version string `json:"version,omitempty"`
	Commit  string `json:"commit,omitempty"`
	// Beside has the newest releases of other packages that the run had too, as in "numpy 2.3.0 and scipy 1.16.0".
	Beside  string  `json:"beside,omitempty"`
	Verdict Verdict `json:"verdict" jsonschema:"enum=reproduced,enum=passed,enum=different,enum=inconclusive"`
	Reason  string  `json:"reason"`
	// GotPast and StillBroken are as a Replay has them.
	GotPast     bool `json:"got_past,omitempty"`
	StillBroken bool `json:"still_broken,omitempty"`
	// Private means that the run had some of the Triage's PrivateInputs.
	Private bool `json:"private,omitempty"`
	// Like is the last good release, if the bug is a measure and this one's has been shown to be as that one's.
	Like string `json:"like,omitempty"`
	// Fix is the search for the first release that passes, where this one does.
	Fix *Bisection `json:"fix,omitempty"`
}
