package capture

import (
	"regexp"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
)

// providedVariable matches what a replay sets for itself, or a shell does.
var providedVariable = regexp.MustCompile(`^(_|PATH|PYTHONPATH|HOME|USER|LOGNAME|PWD|SHELL|TMPDIR|TEMP|TMP|MPLBACKEND|LD_LIBRARY_PATH)$`)

// recordVariables returns the environment variables that a bundle may hold, and the names of the others that the code spells.
func recordVariables(code *userCode) (recorded map[string]string, unrecorded []string) {
	recorded = map[string]string{}
	for name, value := range code.session.Environment {
		if envvars.Allowed(name) {
			recorded[name] = value
		}
	}
	for _, name := range code.session.VariableNames {
		if code.words[name] && !envvars.Allowed(name) && !envvars.Secret(name) && !providedVariable.MatchString(name) {
			unrecorded = append(unrecorded, name)
		}
	}
	slices.Sort(unrecorded)
	return recorded, unrecorded
}
