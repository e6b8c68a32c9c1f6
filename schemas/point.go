package schemas

// Point is the failure point: how far a run had got when it hit the captured failure. Other runs are compared with it.
type Point struct {
	// Completed counts, for each watched frame of the traceback, how often its statement or function had completed before the failure.
	// It is empty if they could not be counted.
	Completed []int `json:"completed,omitempty"`
	// Repeated means that the failing statement, or a call that it makes in a loop, had completed successfully before.
	Repeated bool `json:"repeated,omitempty"`
	// Steps is the number of observed iterations of a loop inside the failing statement.
	// Seconds is the time since that statement first started.
	Steps   int     `json:"steps,omitempty"`
	Seconds float64 `json:"seconds"`
	// Stuck is set for a hang in which no loop had advanced for a while, as in a deadlock.
	Stuck bool `json:"stuck,omitempty"`
	// OtherPrograms identify the commands and the ranks that ran the same statement and had no part in the failure.
	OtherPrograms []uint32 `json:"other_programs,omitempty"`
	// OthersCompleted is how often that statement completed in OtherPrograms.
	OthersCompleted int `json:"others_completed,omitempty"`
}
