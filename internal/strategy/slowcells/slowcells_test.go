package slowcells

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/base/dirs/dirstest"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

func TestMain(m *testing.M) { dirstest.Run(m) }

func TestWhichCellsAreProposed(t *testing.T) {
	for notebook, want := range map[string]string{
		"a = 1 | b = slow() | fail(a)":                  "[[2]]",
		"a = 1 | b = slow() | print(b) | c = 2 | f(a)":  "[[2 3]]",
		"a = slow() | b = a + 1 | fail(b)":              "[]",
		"a = 1 | b = 2 | fail(a)":                       "[]",
		"a = 1 | slow(fail(a))":                         "[]",
		"model = M() | model.slow() | model.fail()":     "[[2]]",
		"model = M() | model.slow() | slow() | model.f": "[[2 3] [3]]",
	} {
		code := &trial.Code{}
		code.Variables = []schemas.Variable{{Name: "model"}}
		for i, source := range strings.Split(notebook, " | ") {
			code.Cells = append(code.Cells, schemas.Cell{Number: i + 1, Code: source, Seconds: float64(60 * strings.Count(source, "slow"))})
		}
		var got [][]int
		for _, cut := range Cuts(t.Context(), code) {
			got = append(got, cut.Cells)
			if first := cut.Cells[0] - 1; cut.Code.Cells[first].Code != "" || code.Cells[first].Code == "" {
				t.Errorf("%s: cell %d is not blank in the cut alone", notebook, first+1)
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", notebook, got, want)
		}
	}
}
