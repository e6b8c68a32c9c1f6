package trial

import (
	"maps"
	"slices"
	"time"

	"github.com/reprobox/reprobox/schemas"
)

// Whole asks for a run of all of the user's code, in their environment with some changes. It is not compared with a captured failure.
type Whole struct {
	// Versions pins packages. Other packages change only if requirements force them to.
	Versions map[string]string
	// Python is a minor version, or empty for the user's own.
	Python string
	// Installer is Conda for conda's builds in place of wheels, and otherwise empty.
	Installer string
	// StopAfter stops a job whose last cell is still making progress after this long. Tests are never stopped. Zero means no limit.
	StopAfter time.Duration
}

// Spec returns the changes as a Spec.
func (w Whole) Spec() Spec {
	spec := Spec{Environment: Environment{Python: w.Python, Flexible: w.Python != ""}}
	for _, name := range slices.Sorted(maps.Keys(w.Versions)) {
		spec = spec.With(Release(name, w.Versions[name]))
	}
	return spec
}

// WholeRun is the result of a Whole.
type WholeRun struct {
	// Python is the minor version that it ran on, and Program that Python's executable. Packages has everything that was installed.
	Python, Program string
	Packages        map[string]string
	// TopLevel names the packages that no other package requires, except editable installs.
	TopLevel []string
	// ToPin names the packages that must be pinned for a new environment to get the same versions. It is nil on the user's own Python.
	ToPin []string
	// Unmet are the requirements of installed packages that the changes have broken.
	Unmet []schemas.Conflict
	// Failures has the failure that ended the run or, for tests, each distinct failure.
	Failures []Failure
	// Tests maps the ID of each test that started to its outcome.
	Tests map[string]string
	// Passed and Failed count the tests. A file that was only collected does not count as passed.
	Passed, Failed int
	// LastCell is the number of the last cell that began.
	LastCell int
	// Installing has the numbers of the cells in which commands that install packages were skipped.
	Installing []int
	// Stopped means that the job was stopped while it was still making progress.
	Stopped bool
	// Doubt says why a run with no failure does not show that the code works, or is empty.
	Doubt   string
	Seconds float64
}

// Failure is a failure in a WholeRun, described as in a bundle but with nothing masked. It never leaves this process.
type Failure struct {
	*schemas.Inspection
	// Obstacle says how the sandbox or the machine caused the failure, or is empty.
	Obstacle string
}
