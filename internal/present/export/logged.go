package export

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/schemas"
)

// outputTest returns the body of a test for an exception that the code survives, so that only its output shows the failure.
func (p *program) outputTest() (string, error) {
	limit := "None"
	if p.Failure.Logged {
		printed := slices.ContainsFunc(p.logs, func(log bundle.File) bool {
			return strings.Contains(log.Path, "std") && strings.Contains(string(log.Data), p.Failure.Type)
		})
		if !printed || p.Check != nil && p.Check.Verdict == schemas.Inconclusive {
			err := errors.New("cannot export a test: the code does not print the exception by itself, so the test would always pass")
			return "", hint.Add(err, "use `reprobox replay` instead")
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
