package builder_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
)

func TestWhatARunGets(t *testing.T) {
	const packages = "package toy 1.0 2.0 3.0; package base 1.0 2.0 3.0; imports toy==2.0; bug toy==2.0; "
	for name, c := range map[string]struct {
		world, with string
		want, says  string
	}{
		"the reporter's packages, conflict and all": {"toy requires base<2; beside base==2.0", "", "reproduced map[base:2.0 toy:2.0]", ""},
		"nothing that the code did not use":         {"beside base==2.0", "", "reproduced map[toy:2.0]", ""},
		"other packages are kept where possible":    {"toy requires base; beside base==2.0", "toy==1.0", "passed map[base:2.0 toy:1.0]", ""},
		"and change where they must":                {"toy requires base=={v}", "toy==1.0", "passed map[base:1.0 toy:1.0]", ""},
		"the newest release":                        {"", "toy==latest", "passed map[toy:3.0]", ""},
		"a package that the run turns out to need":  {"toy==1.0 needs base; beside base==2.0", "toy==1.0", "passed map[base:2.0 toy:1.0]", ""},
		"dependencies of the release's time": {
			"toy requires base; toy==1.0 needs base<2", "toy==1.0", "passed map[base:1.0 toy:1.0]", "the dependencies of January 2020: base 1.0",
		},
		"and no late patch below an upper bound": {
			"package dep 1.0 1.1 2.0 3.0; dep dated 2019-01-01; dep==1.1 dated 2023-01-01; toy requires base dep; toy==1.0 requires dep<2; toy==1.0 needs base<2",
			"toy==1.0", "passed map[base:1.0 dep:1.0 toy:1.0]", "",
		},
		"an import that nothing repairs": {"toy==1.0 broken", "toy==1.0", "inconclusive map[toy:1.0]", "The environment does not work"},
		"a loaded package with no wheel": {
			"base wheel none; loads base==1.0", "", "reproduced map[toy:2.0]", "base was loaded at capture and is left out",
		},
		"a loaded package with no wheel, which the code needs": {
			"base wheel none; toy needs base", "", "inconclusive map[toy:2.0]", "No module named 'base'",
		},
		"an imported package with no wheel": {"toy wheel none", "", "inconclusive map[]", "toy==2.0 has no wheel for Python 3.11 on this machine.[pass a different release"},
	} {
		w, err := simulated.Parse(strings.ReplaceAll(packages+c.world, "; ", "\n"))
		if err != nil {
			t.Fatal(err)
		}
		run, err := w.Run(t.Context(), trial.Spec{Environment: trial.Environment{With: trial.ParseChanges(strings.Fields(c.with)...)}}, trial.Progress{})
		if err != nil {
			t.Fatal(err)
		}
		got, text := fmt.Sprintf("%s %v", run.Verdict, run.Packages), fmt.Sprint(run.Reason, run.Hints, run.Notes)
		if got != c.want || !strings.Contains(text, c.says) {
			t.Errorf("%s: got %s (%s)", name, got, text)
		}
	}
}
