package trial

import "github.com/reprobox/reprobox/internal/evidence/issuetext"

// Reported is what a report's text says of a failure that nobody has captured yet.
type Reported struct {
	Errors []issuetext.Error `json:",omitempty"`
	// Text may quote the failure's message without its type.
	Text string `json:",omitempty"`
	// AsWritten means that the code is complete, needs no input, and runs on the reporter's release. A weaker match is then enough: the
	// error's type alone or, if the report names no error, a failure of the reporter's own assertion.
	AsWritten bool `json:",omitempty"`
	// AnyError extends AsWritten to any exception, for a script that names no error.
	AnyError bool `json:",omitempty"`
	// LastCell and LastLine are where the reporter's last statement starts.
	LastCell, LastLine int `json:",omitempty"`
}
