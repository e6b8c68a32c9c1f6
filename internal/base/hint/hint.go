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

// AddAll is Add for a list of hints.
func AddAll(err error, hints []string) error {
	for _, each := range hints {
		err = Add(err, "%s", each)
	}
	return err
}

// Join returns a message with a line for each hint, for a result that has no field for hints.
func Join(message string, hints ...string) string {
	return strings.Join(append([]string{message}, hints...), "\n"+Prefix)
}

// Split separates a message into its cause and its hints, for a result that has a field for each.
func Split(message string) (cause string, hints []string) {
	parts := strings.Split(message, "\n"+Prefix)
	return parts[0], parts[1:]
}
