package schemas

// Triage is the output of `triage`.
type Triage struct {
	// Reproduces, Since and Fixed summarize the other fields.
	// Since is yes if the release that introduced the failure is known, and no if no release introduced it.
	Reproduces Answer `json:"reproduces"`
	Since      Answer `json:"since"`
	Fixed      Answer `json:"fixed"`
	// Pins select the fixed release, if there is one, and otherwise the last good release.
	Pins []string `json:"pins,omitempty"`
	// Text is set for a report that had no bundle. Digest is empty if none could be made.
	Text   *Text   `json:"text,omitempty"`
	Replay *Replay `json:"replay,omitempty"`
	// Newest are the runs with the newest release of the first suspect, of the culprit and of the libraries in the traceback, and with the repository's HEAD.
	Newest    []Newest   `json:"newest,omitempty"`
	Bisection *Bisection `json:"bisection,omitempty"`
	Shrinking *Shrinking `json:"shrinking,omitempty"`
	// Unfinished names the steps that the budget cut short or left no time for.
	Unfinished []string `json:"unfinished,omitempty" jsonschema:"enum=replay,enum=newest,enum=bisect,enum=commit,enum=fix,enum=shrink"`
	Notes      []string `json:"notes,omitempty"`
	// PrivateInputs has the same meaning as in Replay. It covers the runs in Newest.
	PrivateInputs []string `json:"private_inputs,omitempty"`
	Digest        string   `json:"digest"`
}

// Fix returns the search that has found a fixed release, or nil.
func (t *Triage) Fix() *Bisection {
	for _, newest := range t.Newest {
		if newest.Fix != nil && newest.Fix.FirstFixed != "" {
			return newest.Fix
		}
	}
	if t.Bisection != nil && t.Bisection.FirstFixed != "" {
		return t.Bisection
	}
	return nil
}

// Answers are the three answers of a Triage.
type Answers struct {
	Reproduces Answer `json:"reproduces"`
	Since      Answer `json:"since"`
	Fixed      Answer `json:"fixed"`
}

// Answer is the answer to one question, with its reason.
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
	// IsBetween means that Version is not the newest release, but lies between the reporter's release and the newest.
	IsBetween bool `json:"is_between,omitempty"`
	// Beside lists the other packages that the run also upgraded to their newest releases, as in "numpy 2.3.0 and scipy 1.16.0".
	Beside  string  `json:"beside,omitempty"`
	Verdict Verdict `json:"verdict" jsonschema:"enum=reproduced,enum=passed,enum=different,enum=inconclusive"`
	Reason  string  `json:"reason"`
	// Reworded, GotPast and StillBroken have the same meanings as in Replay.
	Reworded    bool `json:"reworded,omitempty"`
	GotPast     bool `json:"got_past,omitempty"`
	StillBroken bool `json:"still_broken,omitempty"`
	// Private means that the run had some of the Triage's PrivateInputs.
	Private bool `json:"private,omitempty"`
	// Like is the last good release, if the bug is a changed value, time or memory use and this release was shown to match it.
	Like string `json:"like,omitempty"`
	// Fix is the search for the first fixed release, if this release passes.
	Fix *Bisection `json:"fix,omitempty"`
}

// Text says how a report with no bundle was read and run.
type Text struct {
	Title string `json:"title,omitempty"`
	// Reproduces is whether the code in the text failed as the text says.
	Reproduces Answer `json:"reproduces"`
	// IsUnnamed means that the source is a script that names no error. Its failure counts only if it does not occur on some release.
	IsUnnamed bool `json:"is_unnamed,omitempty"`
	// Read lists what was extracted from the text, Repaired the changes made to its code, and Assumed what the text did not specify.
	Read     []string `json:"read"`
	Repaired []string `json:"repaired"`
	Assumed  []string `json:"assumed"`
	// Ask is what to ask the reporter for.
	Ask []string `json:"ask,omitempty"`
	// Hint is what the maintainer can try.
	Hint string `json:"hint,omitempty"`
	// Bundle is the file that was made, if one was saved.
	Bundle string `json:"bundle,omitempty"`
	// PrivateInputs has the same meaning as in Replay.
	PrivateInputs []string `json:"private_inputs,omitempty"`
}

// Triages is the output of `triage` for several sources.
type Triages struct {
	Reports []TriagedReport `json:"reports"`
	// Duplicates are lists of sources with one failure and one cause.
	Duplicates [][]string `json:"duplicates"`
}

// TriagedReport is the triage of one source among several.
type TriagedReport struct {
	Source string `json:"source"`
	Title  string `json:"title,omitempty"`
	Triage
	// With is set if --with was given.
	With *Candidate `json:"with,omitempty"`
	// Error says why the source could not be triaged, or why its comment could not be posted.
	Error   string `json:"error,omitempty"`
	Comment *Post  `json:"comment,omitempty"`
}

// Candidate is the effect of --with on a report.
type Candidate struct {
	// Change compares the run under --with against the newest release: fixes, breaks, still-fails, still-passes or unknown.
	Change string `json:"change" jsonschema:"enum=fixes,enum=breaks,enum=still-fails,enum=still-passes,enum=unknown"`
	Reason string `json:"reason"`
}

// The values of Candidate.Change, in addition to Unknown.
const (
	Fixes       = "fixes"
	Breaks      = "breaks"
	StillFails  = "still-fails"
	StillPasses = "still-passes"
)
