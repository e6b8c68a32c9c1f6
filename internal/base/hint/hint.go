// Package hint keeps advice apart from an error's cause. As in git and uv, each piece of advice follows the cause
// on a line of its own that starts with "hint: ". It is part of the message, so it survives wrapping, JSON and a remote run.
package hint

import (
	"fmt"
	"strings"
)

// Prefix starts a line of advice.
const Prefix = "hint: "

// Add returns err with a line of advice. Later wrapping must add text only in front of the error.
func Add(err error, format string, args ...any) error {
	return fmt.Errorf("%w\n%s%s", err, Prefix, fmt.Sprintf(format, args...))
}

// Split returns an error's cause and its advice, for a result that has a field for each.
func Split(err error) (cause string, hints []string) {
	parts := strings.Split(err.Error(), "\n"+Prefix)
	return parts[0], parts[1:]
}
