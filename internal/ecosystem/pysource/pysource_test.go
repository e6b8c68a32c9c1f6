package pysource

import (
	"slices"
	"strings"
	"testing"
)

func TestImports(t *testing.T) {
	for code, want := range map[string]string{
		"import a.b as c, d\r\nimport e":                                "a.b d e",
		"from a import b as c, d":                                       "a a.b a.d",
		"from a import (\n  b,  # not (this), or\n  c,\n)":              "a a.b a.c",
		"from a import \\\n  b":                                         "a a.b",
		"from a import *":                                               "a",
		"from . import a\nfrom ..b import c":                            ". .a ..b ..b.c",
		"try: import a; import b\nexcept: pass":                         "a b",
		"def broken(:\n\timport a":                                      "a",
		"import données\nfrom 模型 import 层":                              "données 模型 模型.层",
		"\ufeffimport a":                                                "a",
		"# import a\nx = '''\nimport b\n'''\nimportant = 1":             "",
		`get_ipython().run_cell_magic('time', '', 'x\nimport a')`:       "a",
		`get_ipython().run_cell_magic('writefile', 'f.py', 'import a')`: "",
	} {
		if got := strings.Join(Imports(code), " "); got != want {
			t.Errorf("Imports(%q) = %q, want %q", code, got, want)
		}
	}
}

func TestStrings(t *testing.T) {
	for code, want := range map[string][]string{
		`f("a#b", 'c"d')  # 'e'`: {"a#b", `c"d`},
		`r"C:\\" + "" + ''''''`:  {`C:\\`, "", ""},
		`"say \"a\""`:            {`say \"a\"`},
		"'''a\n'b' c'''":         {"a\n'b' c"},
		`""""a" b"""`:            {`"a" b`},
		"x = 'open\ny = 'a'":     {"a"},
	} {
		if got := Strings(code); !slices.Equal(got, want) {
			t.Errorf("Strings(%q) = %q, want %q", code, got, want)
		}
	}
}

func TestWords(t *testing.T) {
	const code = "größe_2 = a.b(1, 'c')  # d"
	if all, names := Words(code), Words(WithoutText(code)); !slices.Equal(all, []string{"größe_2", "a", "b", "c", "d"}) || !slices.Equal(names, all[:3]) {
		t.Errorf("got %q, and %q without text", all, names)
	}
}
