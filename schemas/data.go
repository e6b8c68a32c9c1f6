package schemas

import (
	"encoding/json"
	"time"
)

// StandIn is a recipe for synthetic data, in place of an input that the bundle does not hold.
type StandIn struct {
	Kind string `json:"kind" jsonschema:"enum=file,enum=statement,enum=kept"`
	// Name is the path of a file or a folder, in the form of File.Path, or the variables that a statement sets.
	Name string `json:"name" mask:"data"`
	// Cell, Script and Line locate a statement: in a cell, or in the script that the only cell starts. Script has the form of File.Path.
	Cell   int    `json:"cell,omitempty"`
	Script string `json:"script,omitempty" mask:"data"`
	Line   int    `json:"line,omitempty"`
	// Summary is a one-line description of the recipe.
	Summary string `json:"summary"`
	// Bytes is about how much memory the data takes.
	Bytes uint64 `json:"bytes"`
	// Real holds the `capture` flags that would include the real input in the bundle. It is empty for a credentials file.
	Real []string `json:"real" mask:"data"`
	// Recipe is for the runner's generator. docs/format.md defines it.
	Recipe json.RawMessage `json:"recipe"`
}

// The kinds of StandIn.
const (
	FileStandIn      = "file"
	StatementStandIn = "statement"
	// KeptValue is not synthetic data: it sets a variable to its real value, after the statement.
	KeptValue = "kept"
)

// RandomState is a random generator's seed, or its whole state, as a cell began.
type RandomState struct {
	Generator string `json:"generator" jsonschema:"enum=random,enum=numpy.random,enum=torch"`
	// Seed is a decimal number, and State is in base64.
	Seed  string `json:"seed"`
	State string `json:"state,omitempty"`
	Cell  int    `json:"cell,omitempty"`
}

// Check is the result of replaying a bundle at capture time, in a fresh process and an empty folder.
type Check struct {
	// Verdict is empty if the check did not run. Reason then says why.
	Verdict Verdict `json:"verdict,omitempty" jsonschema:"enum=reproduced,enum=passed,enum=different,enum=inconclusive"`
	Reason  string  `json:"reason"`
	// Needs names the inputs whose real values the failure depends on.
	Needs []string `json:"needs,omitempty" mask:"data"`
	// Real holds the `capture` flags with which the failure reproduced. If Needs is empty, the synthetic data itself was faulty.
	Real []string `json:"real,omitempty" mask:"data"`
	// Obstacles say what a maintainer may be unable to install or to fetch, though the reporter has it.
	Obstacles []string `json:"obstacles,omitempty"`
	// CellsLeftOut are the numbers of the slow cells without which the failure still reproduced.
	CellsLeftOut []int `json:"cells_left_out,omitempty"`
	// Point is how far the check had run when the failure reproduced.
	Point *Point `json:"point,omitempty"`
}

// LastGood is the last environment in which the reporter's notebook ran cleanly.
type LastGood struct {
	Time time.Time `json:"time"`
	// Packages maps the whole freeze's names to their versions.
	Packages    map[string]string `json:"packages" mask:"safe"`
	Environment map[string]string `json:"environment"`
	Fingerprint Fingerprint       `json:"fingerprint"`
}

// GoodRun is an entry in a notebook's file of environments, under REPROBOX_HOME.
type GoodRun struct {
	LastGood
	// Cells are hashes of the cells, and of the programs that they started, that ran to their end. Clean means that all cells did.
	Cells []string `json:"cells"`
	Clean bool     `json:"clean"`
}

// Shrinking is the output of `shrink`.
type Shrinking struct {
	Path   string `json:"path"`
	Digest string `json:"digest"`
	Parent string `json:"parent"`
	// Complete means that nothing more could be removed. Otherwise the time limit was reached first.
	Complete bool    `json:"complete"`
	Before   Extent  `json:"before"`
	After    Extent  `json:"after"`
	Cells    []Cell  `json:"cells"`
	Trials   int     `json:"trials"`
	Seconds  float64 `json:"seconds"`
	// Code is the text of the cells and the modules.
	// CallAlone means that Code is only the failing library call, in place of the reporter's code.
	Code      string `json:"code,omitempty"`
	CallAlone bool   `json:"call_alone,omitempty"`
	// Good has the requirements with which the shrunk code was checked to still pass.
	Good []string `json:"good,omitempty"`
}

// Extent is the size of a bundle's code and environment.
type Extent struct {
	Cells    int `json:"cells"`
	Lines    int `json:"lines"`
	Packages int `json:"packages"`
}
