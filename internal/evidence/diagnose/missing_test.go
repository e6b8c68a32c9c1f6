package diagnose

import (
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func TestNotInstalledIsReportedOnlyIfNoReleaseCouldBeTheCause(t *testing.T) {
	cell, library := schemas.Frame{Cell: 1}, schemas.Frame{File: "keras/saving.py"}
	packages := []schemas.Package{{Name: "keras", Modules: []string{"keras"}}, {Name: "protobuf", Modules: []string{"google.protobuf"}}}
	for _, c := range []struct {
		module   string
		importer schemas.Frame
		want     bool
	}{
		{"bottleneck", cell, true},
		{"google.colab", cell, true},
		{"pkg_resources", library, true},
		{"bottleneck", library, false},
		{"keras.engine", cell, false},
		{"imp", cell, false},
		{"collections.gone", cell, false},
	} {
		failure := schemas.Failure{MissingModule: c.module, Frames: []schemas.Frame{c.importer}}
		if got := NotInstalled(Facts{Description: &schemas.Description{Failure: failure, Packages: packages}}); (got != nil) != c.want {
			t.Errorf("%s, from %+v: got %+v", c.module, c.importer, got)
		}
	}
}
