// Package envvars decides which environment variables go into a bundle and into a replay.
// The patterns are in python/reprobox/lists.json, which the journal reads too.
package envvars

import (
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/python"
)

var (
	wellFormed = regexp.MustCompile(`^\w+$`)
	pathName   = regexp.MustCompile(`_(PATH|PATHS|DIR|HOME|ROOT|FILE|LIBRARY|LIB)$`)
	pathValue  = regexp.MustCompile(`(^|[=:;,\s])(/[^/]|~|\.\.?/|[A-Za-z]:\\)`)
)

// Secret reports whether a variable's name suggests that its value is a secret.
func Secret(name string) bool { return python.Lists().SecretVariable.MatchString(name) }

// Allowed reports whether a variable may be recorded in a bundle.
func Allowed(name string) bool {
	lists := python.Lists()
	listed := lists.AllowedVariable.MatchString(name) || OfLocale(name) || OfLauncher(name)
	return wellFormed.MatchString(name) && listed && !lists.DeniedVariable.MatchString(name) && !Secret(name)
}

// OfLocale reports whether a variable chooses the locale or the encoding.
func OfLocale(name string) bool { return python.Lists().LocaleVariable.MatchString(name) }

// OfLauncher reports whether a variable places a process in a distributed job.
func OfLauncher(name string) bool { return python.Lists().LauncherVariable.MatchString(name) }

var usualLocale = regexp.MustCompile(`(?i)^(C|en_US)\.UTF-?8$`)

// UsualLocale reports whether a variable only asks for what most machines have: English, in UTF-8.
func UsualLocale(name, value string) bool {
	return OfLocale(name) && (value == "" || usualLocale.MatchString(value))
}

// OfMachine reports whether an allowed variable describes its machine rather than the run: a
// path, or a choice of devices. Replay takes those from the replaying machine.
func OfMachine(name, value string) bool {
	return strings.HasSuffix(name, "_VISIBLE_DEVICES") || name == "OPENBLAS_CORETYPE" ||
		pathName.MatchString(name) || pathValue.MatchString(value)
}

// Map turns NAME=value entries into a map.
func Map(environ []string) map[string]string {
	vars := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		vars[name] = value
	}
	return vars
}

// List turns a map into NAME=value entries.
func List(vars map[string]string) []string {
	entries := make([]string, 0, len(vars))
	for name, value := range vars {
		entries = append(entries, name+"="+value)
	}
	return entries
}
