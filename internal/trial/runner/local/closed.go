package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/sandbox"
)

// closedPaths finds the variables of --env that name a file of the replayer's which the run cannot reach.
// A PYTHONPATH is refused: the run would pass for one of their code, and be one of the reporter's.
func closedPaths(set []string, policy sandbox.Policy, space *workspace) (refusal string, notes []string) {
	for _, entry := range set {
		name, value, _ := strings.Cut(entry, "=")
		for _, path := range filepath.SplitList(value) {
			why := whyClosed(path, strings.HasSuffix(name, "PATH"), policy, space)
			switch {
			case why == "":
			case name == "PYTHONPATH" && path != ".":
				refusal = fmt.Sprintf("--env PYTHONPATH can have no effect, since %s, so nothing was run. To try a checkout, give its path to --with.", why)
			default:
				notes = append(notes, fmt.Sprintf("--env %s has no effect, since %s.", name, why))
			}
		}
	}
	return refusal, notes
}

// whyClosed returns "" for a path that the run can read, and for a value that is no path.
func whyClosed(path string, isPath bool, policy sandbox.Policy, space *workspace) string {
	_, hereErr := os.Stat(path)
	_, thereErr := os.Stat(space.place(path))
	switch {
	case hereErr != nil:
		return ""
	case filepath.IsAbs(path) && !policy.Shows(path) && (policy.Image == nil || !policy.Image.Has(path)):
		return "the isolation closes " + path + " to the code"
	case !filepath.IsAbs(path) && isPath && (thereErr != nil || path == "."):
		return "the code runs in a folder of its own, where " + path + " is not yours"
	}
	return ""
}
