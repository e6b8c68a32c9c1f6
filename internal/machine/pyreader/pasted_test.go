package pyreader

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
)

// split compares one aspect of each statement of each text, as every Python reads it.
func split(t *testing.T, cases map[string]string, aspect func(pysource.Pasted) string) {
	t.Helper()
	texts := slices.Collect(maps.Keys(cases))
	for _, version := range pythons(t) {
		all, err := New(version).Split(t.Context(), texts...)
		if err != nil {
			t.Fatal(err)
		}
		for i, statements := range all {
			var got []string
			for _, each := range statements {
				got = append(got, aspect(each))
			}
			if want := cases[texts[i]]; strings.Join(got, "|") != want {
				t.Errorf("Python %s, %q:\n got %q\nwant %q", version, texts[i], strings.Join(got, "|"), want)
			}
		}
	}
}

func TestPastedStatements(t *testing.T) {
	// A line that is not Python starts with ?.
	split(t, map[string]string{
		"a = (1,\n 2); b = 3\n@c\ndef d(): pass":   "a = (1,\n 2); b = 3|@c\ndef d(): pass",
		"a = 1\n0    1 2\ndtype: int64\n...\nf(a)": "a = 1|?0    1 2|?dtype: int64|?...|f(a)",
		"def f():\n  a = 1\n  <more>\nf()":         "?def f():|?  a = 1|?  <more>|f()",
		" import a\nb = “c”\nprint b":              "import a|b = \"c\"|print(b)",
		"return a\nb = ...":                        "?return a|?b = ...",
		"await a":                                  "await a",
	}, func(s pysource.Pasted) string {
		if s.Unread {
			return "?" + s.Code
		}
		return s.Code
	})
}

func TestWhatPastedStatementsNeedAndChange(t *testing.T) {
	// Each result lists the names that a statement binds, needs, needs later and changes.
	split(t, map[string]string{
		"a = a.b(c, len(d))":               "[a] [a c d] [] [a]",
		"for a in b: c[a] = 1":             "[a] [b c] [] [c]",
		"def f(a, b=c): return a + d":      "[f] [c] [d] []",
		"class A(B):\n  c = d":             "[A] [B d] [] []",
		"train(a)\nprint(b)\nimport c.d":   "[] [a train] [] [a]|[] [b] [] []|[c] [] [] []",
		"a += 1\nb = lambda b: b + c":      "[a] [a] [] []|[b] [] [c] []",
		"a = <your data>\nb.fit(<labels>)": "[] [] [] [a]|[] [] [] [b]",
	}, func(s pysource.Pasted) string { return fmt.Sprint(s.Binds, s.Needs, s.NeedsLater, s.Changes) })
}

func TestHandlersThatOnlyShowAnError(t *testing.T) {
	split(t, map[string]string{
		"try:\n  f()\nexcept E as e:\n  print(e)":      "try:\n  f()\nexcept E as e:\n  raise\n  print(e)",
		"with pytest.raises(E):\n  f()":                "if True:\n  f()",
		"try:\n  f()\nexcept E:\n  a = g()":            "",
		"try:\n  import a\nexcept ImportError:\n  g()": "",
	}, func(s pysource.Pasted) string { return s.Uncaught })
}
