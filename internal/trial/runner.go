package trial

import (
	"context"
	"errors"

	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/console"
	"github.com/reprobox/reprobox/schemas"
)

// Runner runs the trials of one bundle. It is safe for concurrent use.
type Runner interface {
	// Run builds, runs and judges a spec. An error is the network's, the disk's or reprobox's, and says nothing about the code.
	Run(ctx context.Context, spec Spec, progress Progress) (*schemas.Replay, error)
	// Prepare builds a spec's environment, and runs nothing. It returns an UnbuildableError if there can be none.
	Prepare(ctx context.Context, spec Spec) error
	// Machine describes the machine that a spec would run on.
	Machine(ctx context.Context, spec Spec) (Machine, error)
}

// Progress follows a trial as it runs. Any field may be nil.
type Progress struct {
	// Step is told of each slow step.
	Step func(step string)
	// Output is given each line that the code prints, from several goroutines.
	Output func(line string)
	// Visit hands the run to a person. Only this machine's runner takes one.
	Visit *Visit
}

// Visit is a person's look inside a run: with the debugger at the failure, or with a shell in place of the code.
type Visit struct {
	Console *console.Console
	Shell   bool
}

// Say reports a step.
func (p Progress) Say(step string) {
	if p.Step != nil {
		p.Step(step)
	}
}

// Platform is an operating system and an architecture, as Go names them.
type Platform struct{ OS, Arch string }

// Machine is what a strategy plans with.
type Machine struct {
	Platform
	// Pythons are the minor versions that are installed.
	Pythons []string
	// Python is the minor version of the program that the spec names as its Python, if it names one.
	Python string
	// Channel lists the builds of each package that comes from conda there. An index has the others' releases.
	Channel map[string][]pyindex.File `json:",omitempty"`
	// System has the packages of the system's own installer, for a spec that names an image.
	System map[string]string `json:",omitempty"`
	// NVIDIA means that it has such a card, and that the code may have a use for it.
	NVIDIA bool `json:",omitempty"`
	// Room is how many small trials it has the cores and the free memory for.
	Room int
}

// UnbuildableError means that the index and the machine have no Python or no set of packages that will do.
type UnbuildableError struct {
	Reason string
	// NoPython means that it is the Python which is lacking.
	NoPython bool
	// Notes say how the environment would have differed from the reporter's.
	Notes []string
}

func (e *UnbuildableError) Error() string { return e.Reason }

// Unbuildable reports whether err is an UnbuildableError.
func Unbuildable(err error) bool {
	_, is := errors.AsType[*UnbuildableError](err)
	return is
}
