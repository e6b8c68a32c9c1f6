package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/trial"
)

// checkEnvPaths finds the --env values that name a local file which the run cannot read. Such a PYTHONPATH is refused, because
// the run would appear to test the user's code while it actually tested the reporter's.
func checkEnvPaths(set []string, policy sandbox.Policy, space *workspace) (refusal *trial.Explanation, notes []string) {
	for _, entry := range set {
		name, value, _ := strings.Cut(entry, "=")
		for _, path := range filepath.SplitList(value) {
			why := whyUnreadable(path, strings.HasSuffix(name, "PATH"), policy, space)
			switch {
			case why == "":
			case name == "PYTHONPATH" && path != ".":
				refusal = trial.Explain("Nothing was run: --env PYTHONPATH would have no effect, because %s.", why).
					WithHint("to test a checkout, pass its path to --with")
			default:
				notes = append(notes, fmt.Sprintf("--env %s has no effect, because %s.", name, why))
			}
		}
	}
	return refusal, notes
}

// whyUnreadable returns "" for a path that the run can read, and for a value that is not a path.
func whyUnreadable(path string, isPath bool, policy sandbox.Policy, space *workspace) string {
	_, hereErr := os.Stat(path)
	_, thereErr := os.Stat(space.place(path))
	switch {
	case hereErr != nil:
		return ""
	case filepath.IsAbs(path) && !policy.CanRead(path) && (policy.Image == nil || !policy.Image.Has(path)):
		return "the code cannot read " + path + " from inside the sandbox"
	case !filepath.IsAbs(path) && isPath && (thereErr != nil || path == "."):
		return "the code runs in a separate folder, where " + path + " does not lead to your files"
	}
	return ""
}
