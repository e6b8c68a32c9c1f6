package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/reprobox/reprobox/"

// layers are listed from the top. A package belongs to the first prefix that matches, and may import only from its own layer and below.
var layers = []string{
	"cmd/", "internal/app/", "internal/pinning", "internal/reproduce", "bisect", "replay", "internal/bisection/bisector", "internal/present/finding", "internal/bisection",
	"internal/strategy/", "internal/trial", "capture",
	"internal/present/", "internal/sharing/", "bundle/remote", "bundle",
	"internal/evidence/", "internal/machine/", "internal/privacy/", "internal/ecosystem/", "internal/base/", "schemas", "python",
}

func layerOf(t *testing.T, name string) int {
	t.Helper()
	at := slices.IndexFunc(layers, func(layer string) bool { return strings.HasPrefix(name, module+layer) })
	if at < 0 {
		t.Fatalf("%s is in no layer", name)
	}
	return at
}

func TestImportsPointDownward(t *testing.T) {
	// A pattern by import path would have Go fetch every module that might hold a match.
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../../...").Output()
	if err != nil || len(out) == 0 {
		t.Fatal("listing the packages:", err)
	}
	forbidden := map[string][]string{
		"bundle":                   {"net", "net/http", "os/exec"},
		"replay":                   {module + "capture"},
		"internal/trial/oracle":    {"os", "os/exec", "net"},
		"internal/strategy/search": {"os", "os/exec"},
		// plan only proposes trials, and must not decide an outcome.
		"internal/bisection/plan": {module + "internal/bisection/conclude"},
		// conclude runs nothing and produces no text.
		"internal/bisection/conclude": {"context", "fmt", "os", "os/exec", "net", module + "internal/trial/lab"},
	}
	for line := range strings.Lines(string(out)) {
		names := strings.Fields(line)
		for _, imported := range names[1:] {
			upward := strings.HasPrefix(imported, module) && layerOf(t, imported) < layerOf(t, names[0])
			if upward || slices.Contains(forbidden[strings.TrimPrefix(names[0], module)], imported) {
				t.Errorf("%s imports %s", names[0], imported)
			}
		}
	}
}
