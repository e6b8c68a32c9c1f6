package pysource

// Analysis is an outline with all that shrinking needs.
type Analysis struct {
	Outline
	// Flows has one entry for each statement in Python's syntax tree, in order.
	Flows []Flow `json:"flows"`
	Cuts  []Cut  `json:"cuts"`
}

// Flow lists the variables of a statement, without those of the statements inside it.
// A local variable's name ends in @ and its function's line, and an attribute's starts with a dot.
type Flow struct {
	Line  int      `json:"line"`
	Binds []string `json:"binds"`
	Reads []string `json:"reads"`
	// Changes are the variables whose objects it is likely to change.
	Changes []string `json:"changes"`
	// HasEffect means that the statement probably has a side effect that no variable shows, as a seed, a setting or a return does.
	HasEffect bool `json:"has_effect"`
}

// Edit replaces a span of a source.
type Edit struct {
	Span
	Text string `json:"text"`
	// IsItem means that the span is an item of a list, with the comma after it.
	IsItem bool `json:"is_item"`
}

// Cut is a way to make the statement at Line shorter.
type Cut struct {
	Kind  string `json:"kind"`
	Line  int    `json:"line"`
	Edits []Edit `json:"edits"`
	// Words are the names that it keeps, for a Part, and otherwise those that it removes.
	Words []string `json:"words"`
	// IsWhole is set for a Part that is all of the statement's value.
	IsWhole bool `json:"is_whole"`
	// First and Last are the lines that a Branch keeps.
	First int `json:"first"`
	Last  int `json:"last"`
}

// The kinds of Cut.
const (
	// Part keeps one of the statement's expressions, and Branch one of its blocks.
	Part   = "part"
	Branch = "branch"
	// These remove an imported name, an argument, a call in a chain of methods, and a dictionary's entry.
	Import     = "import"
	Keyword    = "keyword"
	Positional = "positional"
	Link       = "link"
	Column     = "column"
	// Rows shortens a list, and its word is like "6 to 2". Size removes a large number, which is its word, so that another can replace it.
	Rows = "rows"
	Size = "size"
	// Join puts a statement on one line.
	Join = "join"
)

// Test is a script as a test function.
type Test struct {
	// Imports go above the function. Body is indented.
	Imports string `json:"imports"`
	Body    string `json:"body"`
}
