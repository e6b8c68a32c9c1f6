package pep508

import (
	"strings"
	"testing"
)

// format writes a requirement in a canonical form.
func format(r Requirement) string {
	text := r.Name
	if len(r.Extras) > 0 {
		text += "[" + strings.Join(r.Extras, ",") + "]"
	}
	text += r.Specifier
	if r.URL != "" {
		text += " @ " + r.URL
	}
	if r.Marker.String() != "" {
		text += " ; " + r.Marker.String()
	}
	return text
}

var wellFormed = map[string]string{
	"Typing_Extensions":                    "typing-extensions",
	" zope.interface \n":                   "zope-interface",
	"numpy (>= 1.22, < 2)":                 "numpy>=1.22,<2",
	"numpy ()":                             "numpy",
	"numpy>=1.0.*":                         "numpy>=1.0.*",
	"numpy>=1,":                            "numpy>=1,",
	"torch===2.1.0+cu118":                  "torch===2.1.0+cu118",
	"a[]":                                  "a",
	"tensorflow [ And_CUDA , x ] ~=2.15":   "tensorflow[and-cuda,x]~=2.15",
	`jax[cuda12]==0.4.*;os_name!="nt"`:     `jax[cuda12]==0.4.* ; os_name!="nt"`,
	`a (>1) ; ((os.name == 'a;b'))`:        `a>1 ; ((os.name == 'a;b'))`,
	`a; os_name == "nt" # why`:             `a ; os_name == "nt" # why`,
	"a@https://example.com/a.whl":          "a @ https://example.com/a.whl",
	`a[b] @ file:///a;b ; extra == "c"`:    `a[b] @ file:///a;b ; extra == "c"`,
	`a @ file:///a.whl; os_name == "java"`: `a @ file:///a.whl ; os_name == "java"`,
}

// malformed maps each invalid text to the parts that can still be read.
var malformed = map[string]string{
	"":                             "",
	"--index-url=x":                "",
	"# a comment":                  "",
	"a-":                           "a",
	"a b":                          "a",
	"a (1.0)":                      "a",
	"a=1.0":                        "a",
	"a>=":                          "a",
	"a (>=1":                       "a",
	"a>=1\n--no-deps":              "a",
	"a[b":                          "a[b]",
	"a[b,]>1":                      "a[b]",
	"a @":                          "a",
	"a @ file:///a b":              "a @ file:///a",
	"a;":                           "a",
	`a>=1 <2; extra == "b"`:        `a ; extra == "b"`,
	`a>1; python_version`:          `a>1 ; python_version`,
	`a; colour == "red"`:           `a ; colour == "red"`,
	`a; (os_name == "nt"`:          `a ; (os_name == "nt"`,
	`a; os_name == "nt" and`:       `a ; os_name == "nt" and`,
	`a; os_name == "nt" --no-deps`: `a ; os_name == "nt" --no-deps`,
}

func TestRead(t *testing.T) {
	for text, want := range wellFormed {
		if got, err := Read(text); err != nil || format(got) != want {
			t.Errorf("Read(%q) = %s, %v; want %s", text, format(got), err, want)
		}
	}
	for text, want := range malformed {
		if got, err := Read(text); err == nil || format(got) != want {
			t.Errorf("Read(%q) = %s, %v; want %s and an error", text, format(got), err, want)
		}
	}
}

func TestNestingIsBounded(t *testing.T) {
	for depth, readable := range map[int]bool{maxNesting: true, maxNesting + 1: false} {
		_, err := Read("a; " + strings.Repeat("(", depth) + `os_name == "nt"` + strings.Repeat(")", depth))
		if (err == nil) != readable {
			t.Errorf("%d levels: %v", depth, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, texts := range []map[string]string{wellFormed, malformed} {
		for text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Read(text)
		truth := r.Marker.Evaluate(linux311, "b")
		if _, ok := Parse(text); ok != (err == nil && r.URL == "") {
			t.Fatalf("Parse says %t of %s, and Read says %v", ok, format(r), err)
		}
		if r.Name != "" && !validName.MatchString(r.Name) || strings.ContainsAny(r.Specifier+r.URL, " \t\r\n") {
			t.Fatalf("%+v is not normalized", r)
		}
		// Such a URL would lose its semicolon to the marker that format puts after it.
		if err != nil || strings.HasSuffix(r.URL, ";") {
			return
		}
		again, err := Read(format(r))
		if err != nil || format(again) != format(r) || again.Marker.Evaluate(linux311, "b") != truth {
			t.Fatalf("%s is read back as %s, %v", format(r), format(again), err)
		}
	})
}
