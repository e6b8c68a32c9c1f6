package trial

// Suggestion is shorter code that a traced run has written. It is a stranger's, as the code that ran is, and only a trial shows whether it will do.
type Suggestion struct {
	Kind string `json:"kind"`
	// Name is the stand-in's, and Line that of its statement.
	Name string `json:"name"`
	Line int    `json:"line"`
	// Text numbers the source that has a read, and Start and End are the offsets of the call.
	Text     int       `json:"text"`
	Start    int       `json:"start"`
	End      int       `json:"end"`
	Variants []Variant `json:"variants"`
}

// The kinds of Suggestion, by what the code is for.
const (
	// ForCall is a whole script, which makes the failing library call alone.
	ForCall = "call"
	// ForStatement replaces a statement that has a stand-in, ForRead a call that reads a stand-in file, and ForFile is a short text for that file.
	ForStatement = "statement"
	ForRead      = "read"
	ForFile      = "file"
	// ForValue is an expression which is true while a symptom's value is as in this run.
	ForValue = "value"
)

// Variant is one spelling of a Suggestion.
type Variant struct {
	Code string `json:"code"`
	// Imports are the lines that Code needs.
	Imports []string `json:"imports"`
	// Style counts from the plainest. Variants of one style have as many rows.
	Style int `json:"style"`
	// IsWhole means that it has all of the stand-in's values, as they are.
	IsWhole bool `json:"is_whole"`
	// StepsBack is how many earlier calls of libraries a ForCall repeats, to make its data.
	StepsBack int `json:"steps_back"`
	// Renamed has the texts, such as paths, that a ForCall spells otherwise than the code did.
	Renamed map[string]string `json:"renamed"`
}
