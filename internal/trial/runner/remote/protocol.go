package remote

import (
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// version must be the same on both sides, because the messages are not a stable format. Increase the protocol number whenever
// their shape changes, so that neither side runs a spec that it understood only in part.
var version = python.Version() + " (protocol 14)"

// The things that a request can ask for.
const (
	askRun     = "run"
	askPrepare = "prepare"
	askMachine = "machine"
	// askCancel ends the earlier request that has the same ID.
	askCancel = "cancel"
)

// sentBundle is the file name under which a connection's first request sends the bundle.
const sentBundle = "bundle"

// request is a message to the remote machine.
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

// sources are the sender's package sources, for a remote machine that has none configured.
type sources struct {
	pyenv.Fallback
	// Certificates are the authorities that the sender trusts, for a container on its network.
	Certificates []byte
	// Hub is the endpoint of the Hugging Face Hub. The sender's token is never sent.
	Hub string
}

// answer is a message from the remote machine. All but the last for a request have only Progress or Output.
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
