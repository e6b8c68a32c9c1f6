package schemas

import "strings"

// Symptom is a bug that raises no exception, as described by its reporter.
type Symptom struct {
	Kind string `json:"kind" mask:"safe" jsonschema:"enum=expectation,enum=value,enum=warning,enum=time,enum=memory"`
	// Subject is the expression of an expectation or a value, or the category or text of a warning.
	Subject string `json:"subject,omitempty"`
	// Block identifies one of a script's `with` statements.
	// Those with a symptom are numbered from 1, in the order in which a run first reaches them.
	Block int `json:"block,omitempty"`
	// Tolerance is the largest relative difference that is ignored. Zero selects the default.
	Tolerance float64 `json:"tolerance,omitempty"`
}

// The kinds of Symptom, which are kinds of Failure too.
const (
	Expectation = "expectation"
	Value       = "value"
	Warning     = "warning"
	Time        = "time"
	Memory      = "memory"
)

// Compares reports whether judging the symptom needs a comparison of two environments. It is false for nil.
func (s *Symptom) Compares() bool { return s.IsCost() || s != nil && s.Kind == Value }

// IsCost reports whether the symptom is one of time or memory. It is false for nil.
func (s *Symptom) IsCost() bool { return s != nil && (s.Kind == Time || s.Kind == Memory) }

// IsSpecific reports whether Subject is long enough to identify one warning. Unrelated warnings can share a category, or a few words.
func (s *Symptom) IsSpecific() bool {
	const enough = 4
	return len(strings.Fields(s.Subject)) >= enough
}

// Measure is a value, a time or a peak of memory, and how it compares with a reference's.
type Measure struct {
	Kind string `json:"kind" jsonschema:"enum=value,enum=time,enum=memory"`
	// Amount is in seconds or bytes. For a value it is the mean of its finite numbers.
	Amount float64 `json:"amount"`
	// Summary is the measurement as text. Reference is the same for the reference, if the two were compared.
	Summary   string `json:"summary"`
	Reference string `json:"reference,omitempty"`
	// Undefined means that a value contains no finite number, only None, NaN or infinity.
	Undefined bool `json:"undefined,omitempty"`
	// Runs is the number of runs that were used on each side.
	Runs int `json:"runs,omitempty"`
	// Ratio is the reference's time or memory divided by this run's. Low and High are its 99% confidence interval.
	Ratio float64 `json:"ratio,omitempty"`
	Low   float64 `json:"low,omitempty"`
	High  float64 `json:"high,omitempty"`
	// Changes describe how the parts of a value change from this run to the reference.
	Changes []string `json:"changes,omitempty"`
}

// Step is a boundary at which a measurement changes.
type Step struct {
	Boundary
	// Measure is the passing release's measurement, with the failing release as its reference.
	Measure Measure `json:"measure"`
	// Grown are the functions whose self time grows most.
	Grown []Growth `json:"grown,omitempty"`
}

// Growth is a function's self time in seconds under a profiler, on the passing release (From) and the failing one (To).
type Growth struct {
	Function string  `json:"function"`
	From     float64 `json:"from"`
	To       float64 `json:"to"`
}

// Measured is one release's measurement.
type Measured struct {
	Version string  `json:"version"`
	Amount  float64 `json:"amount"`
	Summary string  `json:"summary"`
}

// Reading is one run's raw measurement of a symptom, from its journal.
type Reading struct {
	Block int `json:"block,omitempty"`
	// Error is the exception that the subject raised.
	Error string `json:"error,omitempty"`
	// Holds is whether an expectation was true, and Values describes its subexpressions.
	Holds  bool     `json:"holds,omitempty"`
	Values []string `json:"values,omitempty"`
	// Amount is in seconds or bytes.
	Amount  float64    `json:"amount,omitempty"`
	Leaves  []Leaf     `json:"leaves,omitempty"`
	Profile []Function `json:"profile,omitempty"`
	// Numbers is the journal's values.bin: each leaf's numbers in turn, as little-endian doubles.
	Numbers []byte `json:"numbers,omitempty"`
}

// Leaf is one flat part of a value.
type Leaf struct {
	Path  string  `json:"path"`
	Dtype string  `json:"dtype"`
	Shape []int64 `json:"shape"`
	Count int     `json:"count"`
	// Labels means that the leaf's numbers are hashes, which can only be compared for equality.
	Labels bool `json:"labels,omitempty"`
}

// Function is a function in a profile. Own is its time in seconds without its callees, and Total with them.
type Function struct {
	// File is empty for a native function.
	File  string  `json:"file"`
	Name  string  `json:"name"`
	Own   float64 `json:"own"`
	Total float64 `json:"total"`
}
