package trial

import (
	"maps"
	"slices"
	"time"

	"github.com/reprobox/reprobox/schemas"
)

// Whole asks for a run of all of the user's code, in their environment with some changes. It is compared with no failure.
type Whole struct {
	// Versions holds packages at releases. Others move only as far as requirements force them to.
	Versions map[string]string
	// Python is a minor version, or empty for the user's own.
	Python string
	// Installer is Conda for conda's builds in place of wheels, and otherwise empty.
	Installer string
	// UnderWay stops a job whose last cell is still working after so long. Tests are never stopped, and with zero nothing is.
	UnderWay time.Duration
}

// Spec returns the changes as a spec has them.
func (w Whole) Spec() Spec {
	spec := Spec{Environment: Environment{Python: w.Python, Flexible: w.Python != ""}}
	for _, name := range slices.Sorted(maps.Keys(w.Versions)) {
		spec = spec.With(Release(name, w.Versions[name]))
	}
	return spec
}

// WholeRun is what came of a Whole.
type WholeRun struct {
	// Python is the minor version that it ran on, Program that Python's own, and Packages has all that was installed.
	Python, Program string
	Packages        map[string]string
	// TopLevel names those of them that no other requires, less the editable ones.
	TopLevel []string
	// ToPin names those that a new environment must be given the releases of, to have the same ones. It is nil on the user's own Python.
	ToPin []string
	// Unmet are the requirements of installed packages that the changes have broken.
	Unmet []schemas.Conflict
	// Failures has the one that ended the run or, for tests, each distinct one.
	Failures []Failure
	// Tests maps the id of each that began to its outcome.
	Tests map[string]string
	// Passed and Failed count them. A file that was only collected has not passed.
	Passed, Failed int
	// LastCell is the number of the last cell that began.
	LastCell int
	// Installing has the numbers of the cells whose lines that install packages were left out.
	Installing []int
	// Stopped means that the job was under way.
	Stopped bool
	// Doubt says why a run with no failure does not show that the code works, or is empty.
	Doubt   string
	Seconds float64
}

// Failure is one of a WholeRun's, described as in a bundle but with nothing masked. It never leaves this process.
type Failure struct {
	*schemas.Inspection
	// Obstacle says how the sandbox or the machine has brought it about, or is empty.
	Obstacle string
}
