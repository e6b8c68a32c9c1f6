package pyenv

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestImportsOf(t *testing.T) {
	for text, want := range map[string]string{
		"import a, b.c as d  # e, f":                                  "a b.c",
		"from a.b import (\n    c,  # (\n    d as e,\n)\nimport f":    "a.b.c a.b.d f",
		"from . import a\nfrom ..b import c, \\\n    d; e = 1":        ".a ..b.c ..b.d",
		"try:\n    import a\nexcept ImportError:\n    import b":       "a",
		"def f(\n    x,\n):\n    import a\n\n# so\n    import b":      "",
		"if TYPE_CHECKING:\n    import a\nelse:\n    import b":        "b",
		"\"\"\"Use it so:\nimport a\n\"\"\"\r\nimport b\r\nfrom here": "b",
	} {
		if got := strings.Join(importsOf(text), " "); got != want {
			t.Errorf("%q imports %q, want %q", text, got, want)
		}
	}
}

func TestTheScanStaysInSitePackages(t *testing.T) {
	folder := t.TempDir()
	writeFiles(t, folder, map[string]string{
		"outside.py": "", "site/unused.py": "", "site/single.py": "import toy", "site/lazy/__init__.py": "",
		"site/toy/__init__.py": "from .core import fit\nfrom ... import outside", "site/toy/tests.py": "",
		"site/toy/core/fit.py": "from .. import util\nimport single, linked", "site/toy/util.py": "",
	})
	_ = os.Symlink("../outside.py", folder+"/site/linked.py") // Windows may refuse
	site, err := os.OpenRoot(folder + "/site")
	must(t, err)
	defer site.Close()
	scanner := newImportScanner(site)
	scanner.start("import toy\ntoy.lazy.fit()")
	scanner.read("../outside.py")
	want := []string{"lazy/__init__.py", "single.py", "toy/__init__.py", "toy/core/fit.py", "toy/util.py"}
	if got := slices.Sorted(maps.Keys(scanner.digests)); !slices.Equal(got, want) {
		t.Errorf("read %v, want %v", got, want)
	}
}
