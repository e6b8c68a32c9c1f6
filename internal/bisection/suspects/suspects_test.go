package suspects

import (
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
	"github.com/reprobox/reprobox/schemas"
)

const stack = `
package app 1.0
package plots 1.0
package helper 1.0
package numpy 1.0 2.0
package dates 1.0 2.0
package layers 1.1
package widget 1.0
app requires dates helper layers==1.1 numpy
imports plots==1.0 app==1.0
loads widget==1.0
`

func TestSuspectsComeInOrder(t *testing.T) {
	w, err := simulated.Parse(stack)
	if err != nil {
		t.Fatal(err)
	}
	user := func(code string) schemas.Frame { return schemas.Frame{Cell: 1, Code: code} }
	library := func(name string) schemas.Frame { return schemas.Frame{File: name + "/core.py"} }
	for name, c := range map[string]struct {
		about schemas.Description
		want  string
	}{
		"no clue": {schemas.Description{}, "app plots | numpy dates helper widget"},
		"a helper's frame comes after a library's": {
			schemas.Description{Failure: schemas.Failure{Frames: []schemas.Frame{library("plots"), library("helper")}}},
			"plots helper app | numpy dates widget",
		},
		"a pinned package is replaced by its pinner": {
			schemas.Description{Failure: schemas.Failure{Frames: []schemas.Frame{library("plots"), library("layers")}, MissingModule: "dates.old"}},
			"dates plots app | numpy helper widget",
		},
		"a customary alias": {
			schemas.Description{Failure: schemas.Failure{Frames: []schemas.Frame{user("np.float(1)")}}},
			"numpy app plots | dates helper widget",
		},
		"an object in the statement": {
			schemas.Description{Failure: schemas.Failure{Frames: []schemas.Frame{user("day + 1")}}, Variables: []schemas.Variable{{Name: "day", Type: "dates.Day"}}},
			"dates app plots | numpy helper widget",
		},
		"a word in the message":    {schemas.Description{Failure: schemas.Failure{Message: "helper is too old"}}, "app plots | helper numpy dates widget"},
		"a release in the message": {schemas.Description{Failure: schemas.Failure{Message: "it was removed in NumPy 2.0"}}, "numpy app plots | dates helper widget"},
		"advice in the message":    {schemas.Description{Failure: schemas.Failure{Message: "No copy.\nUse `np.asarray(x)`"}}, "numpy app plots | dates helper widget"},
		"a kernel's frames above the cell": {
			schemas.Description{Failure: schemas.Failure{Frames: []schemas.Frame{library("widget"), user("draw()"), library("plots")}}},
			"plots app | numpy dates helper widget",
		},
		"another package has the name that is missing": {
			schemas.Description{Failure: schemas.Failure{
				Message: "Day", Frames: []schemas.Frame{library("plots")}, Definitions: []schemas.Definition{{Name: "Day", Files: []string{"dates/core.py"}}},
			}},
			"plots app | numpy dates helper widget",
		},
		"what has changed since it last ran": {
			schemas.Description{LastGood: &schemas.LastGood{Packages: map[string]string{
				"app": "1.0", "plots": "1.0", "helper": "1.0", "numpy": "2.0", "dates": "1.0", "widget": "1.0",
			}}},
			"dates app plots | numpy helper widget",
		},
	} {
		c.about.Packages = w.Bundle.Packages
		found := Find(&trial.Code{Description: c.about})
		if got := strings.Join(found.Direct, " ") + " | " + strings.Join(found.Indirect, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
