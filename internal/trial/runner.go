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
	// Run builds, runs and judges a spec. An error comes from the network, the disk or reprobox, and says nothing about the code.
	Run(ctx context.Context, spec Spec, progress Progress) (*schemas.Replay, error)
	// Prepare builds a spec's environment, and runs nothing. It returns an UnbuildableError if that is impossible.
	Prepare(ctx context.Context, spec Spec) error
	// Machine describes the machine that a spec would run on.
	Machine(ctx context.Context, spec Spec) (Machine, error)
}

// Progress receives a trial's events as it runs. Any field may be nil.
type Progress struct {
	// Step is called at the start of each slow step.
	Step func(step string)
	// Output is given each line that the code prints, from several goroutines.
	Output func(line string)
	// Interactive makes the run interactive. Only the local runner supports it.
	Interactive *InteractiveSession
}

// InteractiveSession is an interactive session in a run: a debugger at the failure, or a shell instead of the code.
type InteractiveSession struct {
	Console *console.Console
	Shell   bool
}

// Report reports a step.
func (p Progress) Report(step string) {
	if p.Step != nil {
		p.Step(step)
	}
}

// Platform is an operating system and an architecture, as Go names them.
type Platform struct{ OS, Arch string }

// Machine describes where trials run, so that a strategy can plan them.
type Machine struct {
	Platform
	// Pythons are the minor versions that are installed.
	Pythons []string
	// Python is the minor version of the executable or image that the spec names, if it names one.
	Python string
	// Channel lists the builds of each package that is installed from conda. Other packages' releases are on an index.
	Channel map[string][]pyindex.File `json:",omitempty"`
	// System has the operating system's packages, for a spec that names an image.
	System map[string]string `json:",omitempty"`
	// NVIDIA means that the machine has an NVIDIA GPU, and that the code may use it.
	NVIDIA bool `json:",omitempty"`
	// Capacity is how many small trials the machine's cores and free memory allow at once.
	Capacity int
}

// UnbuildableError means that no suitable Python or set of packages is available on the machine or the index.
type UnbuildableError struct {
	Explanation
	// NoPython means that the Python is what is missing.
	NoPython bool
	// Notes say how the environment would have differed from the reporter's.
	Notes []string
}

func (e *UnbuildableError) Error() string { return e.Err().Error() }

// Unbuildable reports whether err is an UnbuildableError.
func Unbuildable(err error) bool {
	_, is := errors.AsType[*UnbuildableError](err)
	return is
}
