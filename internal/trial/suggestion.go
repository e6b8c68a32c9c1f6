package trial

// Suggestion is shorter code that a traced run has written. It is as untrusted as the code that ran,
// and only a trial shows whether it works.
type Suggestion struct {
	Kind string `json:"kind"`
	// Name identifies the synthetic data, and Line is the line of its statement.
	Name string `json:"name"`
	Line int    `json:"line"`
	// Text is the index of the source text that reads the file. Start and End are the offsets of that call.
	Text     int       `json:"text"`
	Start    int       `json:"start"`
	End      int       `json:"end"`
	Variants []Variant `json:"variants"`
}

// The kinds of Suggestion, by what the code is for.
const (
	// ForCall is a whole script, which makes the failing library call alone.
	ForCall = "call"
	// ForStatement replaces a statement whose result is synthetic, and ForRead a call that reads a
	// synthetic file. ForFile is short content for such a file.
	ForStatement = "statement"
	ForRead      = "read"
	ForFile      = "file"
	// ForValue is an expression which is true while a symptom's value is as in this run.
	ForValue = "value"
)

// Variant is one way to write a Suggestion.
type Variant struct {
	Code string `json:"code"`
	// Imports are the lines that Code needs.
	Imports []string `json:"imports"`
	// Style is the rank of the variant's format, plainest first. Variants with the same style have the same number of rows.
	Style int `json:"style"`
	// IsWhole means that the variant has all of the synthetic values, unchanged.
	IsWhole bool `json:"is_whole"`
	// StepsBack is how many earlier library calls a ForCall repeats in order to make its data.
	StepsBack int `json:"steps_back"`
	// Renamed maps the strings, such as paths, that a ForCall writes differently from the original code.
	Renamed map[string]string `json:"renamed"`
}
