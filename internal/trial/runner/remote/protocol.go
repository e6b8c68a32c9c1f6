package remote

import (
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// version must be the same on both sides, since the messages are not a format that lasts. Its last
// number changes with their shape, so that no side runs a spec that it has read only in part.
var version = python.Version() + " (protocol 13)"

// The things that a request can ask for.
const (
	askRun     = "run"
	askPrepare = "prepare"
	askMachine = "machine"
	// askCancel ends the earlier request that has the same ID.
	askCancel = "cancel"
)

// sentBundle is the name under which the bundle goes with a connection's first request.
const sentBundle = "bundle"

// request is a message to the other machine.
type request struct {
	Version string
	ID      int
	Ask     string
	// Spec names its wheels as they were sent.
	Spec    trial.Spec
	Sources sources
	// Output asks for the lines that the code prints.
	Output bool
}

// sources are the sender's, for a machine whose own settings name none.
type sources struct {
	pyenv.Fallback
	// Certificates are the authorities that the sender trusts, for a container on its network.
	Certificates []byte
	// Hub is an endpoint. The sender's token stays behind.
	Hub string
}

// answer is a message from the other machine. Any but the last for its request has only Progress or Output.
type answer struct {
	ID       int
	Progress string  `json:",omitempty"`
	Output   *string `json:",omitempty"`

	Error       string                  `json:",omitempty"`
	Unbuildable *trial.UnbuildableError `json:",omitempty"`
	Result      *schemas.Replay         `json:",omitempty"`
	Reading     *schemas.Reading        `json:",omitempty"`
	Installed   []schemas.Package       `json:",omitempty"`
	Suggestions string                  `json:",omitempty"`
	Repairs     string                  `json:",omitempty"`
	Machine     trial.Machine           `json:",omitzero"`
}
