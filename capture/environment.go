package capture

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
)

// providedVariable matches the environment variables that a replay or a shell sets by itself.
var providedVariable = regexp.MustCompile(`^(_|PATH|PYTHONPATH|HOME|USER|LOGNAME|PWD|SHELL|TMPDIR|TEMP|TMP|MPLBACKEND|LD_LIBRARY_PATH)$`)

// recordEnvironment returns the environment variables that a bundle may contain, and the names of the
// other variables that appear in the code.
func recordEnvironment(code *userCode) (recorded map[string]string, unrecorded []string) {
	recorded = map[string]string{}
	for name, value := range code.session.Environment {
		if envvars.Allowed(name) {
			recorded[name] = value
		}
	}
	for _, name := range slices.Concat(code.session.VariableNames, code.dotenvNames()) {
		if code.words[name] && !envvars.Allowed(name) && !envvars.Secret(name) && !providedVariable.MatchString(name) {
			unrecorded = append(unrecorded, name)
		}
	}
	return recorded, slices.Compact(slices.Sorted(slices.Values(unrecorded)))
}

var dotenvName = regexp.MustCompile(`(?m)^\x{feff}?[ \t]*(?:export +)?(\w+) *=`)

// dotenvNames returns the variables that are set by the .env files which the code has read.
func (u *userCode) dotenvNames() (names []string) {
	for _, file := range u.reads.opened {
		if strings.Contains(filepath.Base(file), ".env") && isCredentials(file) {
			text, _ := textfile.Read(file)
			for _, parts := range dotenvName.FindAllStringSubmatch(text, -1) {
				names = append(names, parts[1])
			}
		}
	}
	return names
}

// secretVariables returns the secret environment variables that the code names, and that were set outside the code.
func (u *userCode) secretVariables() map[string]string {
	vars := map[string]string{}
	for _, name := range u.dotenvNames() {
		if value, isSet := u.process.Environment[name]; isSet {
			vars[name] = value
		}
	}
	maps.Copy(vars, u.session.Environment)
	maps.DeleteFunc(vars, func(name, _ string) bool { return !envvars.Secret(name) || !u.words[name] })
	return vars
}
