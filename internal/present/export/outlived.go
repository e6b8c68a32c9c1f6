package export

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/schemas"
)

// outputTest is the body of a test for a failure that the code outlives, and that only its output shows.
func (p *program) outputTest() (string, error) {
	limit := "None"
	if p.Failure.Logged {
		printed := slices.ContainsFunc(p.logs, func(log bundle.File) bool {
			return strings.Contains(log.Path, "std") && strings.Contains(string(log.Data), p.Failure.Type)
		})
		if !printed || p.Check != nil && p.Check.Verdict == schemas.Inconclusive {
			return "", errors.New("the code does not print the exception by itself, so a test of it would always pass; use `reprobox replay`")
		}
		seconds := 10.0
		for _, cell := range p.cells {
			seconds += 2 * cell.Seconds
		}
		limit = fmt.Sprint(math.Ceil(seconds))
	}
	return fmt.Sprintf(`    try:
        done = subprocess.run([sys.executable, "-u", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=%s, check=False)
        status, output = done.returncode, done.stdout
    except subprocess.TimeoutExpired as running:
        status, output = 0, running.stdout or b""
    printed = output.decode(errors="replace")
    assert status == 0 and %q not in printed, printed[-4000:]
`, limit, p.Failure.Type), nil
}
