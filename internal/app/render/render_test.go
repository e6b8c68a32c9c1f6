package render

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/app/apptest"
)

func TestBundle(t *testing.T) {
	apptest.NewUser(t)
	file, err := filepath.Abs(apptest.Bug)
	if err != nil {
		t.Fatal(err)
	}
	b := apptest.Open(t, file)
	type request struct{ Format, Form string }
	for options, want := range map[request]string{
		{Format: "markdown"}:                  "reprobox replay " + apptest.Bug,
		{Format: "markdown", Form: "pytorch"}: "### Versions",
		{Format: "html"}:                      "<title>ValueError: no good</title>",
		{Format: "script"}:                    "# /// script",
		{Format: "ipynb"}:                     `"nbformat"`,
		{Format: "pytest"}:                    "def test_",
		{Format: "requirements"}:              "\ntoy==2.0\n",
		{Format: "pdf"}:                       "unknown --format pdf",
		{Format: "html", Form: "keras"}:       `not "keras"`,
	} {
		made, err := Bundle(t.Context(), b, Options{Format: options.Format, Form: options.Form, CheckOptions: CheckOptions{Skip: true}})
		got := made.Text
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, filepath.Dir(file)) {
			t.Errorf("%+v is missing %q, or names the user's folder:\n%s", options, want, got)
		}
	}
}
