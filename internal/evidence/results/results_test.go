package results

import (
	"fmt"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func TestOnlyReleasesAreTakenFromABisection(t *testing.T) {
	boundary := schemas.Boundary{Package: "toy", LastGood: "1.0"}
	for want, b := range map[string]schemas.Bisection{
		"&{map[base:2.0 toy:1.0] }": {Outcome: schemas.Found, Pins: []string{"toy==1.0", "base==2.0"}},
		"&{map[toy:1.0] 3.8}":       {Outcome: schemas.Found, Boundary: boundary, GoodPython: "3.8"},
		"&{map[toy:1.0] }":          {Outcome: schemas.Range, Pins: []string{"toy==1.0", "../secrets", "x @ git+ssh://host/x", "y==1 --index-url=z"}},
		"<nil>":                     {Outcome: schemas.Found, Boundary: boundary, GoodPython: "/bin/sh"},
	} {
		if got := fmt.Sprint(PassingEnvironmentOf(&b)); got != want {
			t.Errorf("%+v gives %s, want %s", b, got, want)
		}
	}
}

func TestAShrunkCopyInheritsTheResults(t *testing.T) {
	t.Setenv("REPROBOX_HOME", t.TempDir())
	recorded := &schemas.Bisection{Outcome: schemas.Found, Pins: []string{"toy==1.0"}}
	parent := schemas.Inspection{Digest: "sha256:a", Receipts: []schemas.SignedReceipt{{Receipt: schemas.Receipt{Bisection: recorded}}}}
	LinkShrunk(parent, &schemas.Shrinking{Path: "small.tgz", Digest: "sha256:b"})
	if got := PassingEnvironmentOf(Bisection(schemas.Inspection{Digest: "sha256:b"})); got == nil || Of("sha256:a").ShrunkDigest != "sha256:b" {
		t.Errorf("got %v and %+v", got, Of("sha256:a"))
	}
	// A bundle cannot claim another's results by naming it as its parent.
	if got := Bisection(schemas.Inspection{Digest: "sha256:c", Description: schemas.Description{Parent: "sha256:a"}}); got != nil {
		t.Error(got)
	}
}
