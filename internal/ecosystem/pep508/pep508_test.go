package pep508

import "testing"

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"Typing_Extensions":                "typing-extensions",
		"numpy (>= 1.22, < 2)":             "numpy>=1.22,<2",
		`jax[cuda12]==0.4.*;os_name!="nt"`: `jax[cuda12]==0.4.* ; os_name!="nt"`,
		"torch==2.1.0+cu118":               "torch==2.1.0+cu118",
		"a @ https://example.com/a.whl":    "",
		"--index-url=x":                    "",
		"":                                 "",
	} {
		if got, ok := Parse(text); format(got) != want || ok != (want != "") {
			t.Errorf("Parse(%q) = %+v, %t", text, got, ok)
		}
	}
}

func TestSpecifiers(t *testing.T) {
	for _, c := range []struct {
		specifier, version string
		allows, valid      bool
	}{
		{"", "1", true, true},
		{">=1.22,<2", "1.26.4", true, true},
		{">=1.22,<2", "2.0.0", false, true},
		{"==2.1.0", "2.1.0+cu118", true, true},
		{"==2.1.0+cpu", "2.1.0+cu118", false, true},
		{"==2.1.*", "2.10.0", false, true},
		{"~=2.15.0", "2.15.0.post1", true, true},
		{">=2.0", "2.1.0rc1", true, true},
		{">=2.1.0", "2.1.0rc1", false, true},
		{"<2", "unknown", true, true},
		{"=1.0", "1.0", true, false},
		{">=", "1.0", true, false},
	} {
		if r := (Requirement{Specifier: c.specifier}); r.Allows(c.version) != c.allows || r.Valid() != c.valid {
			t.Errorf("%q: allows %s is %t, valid is %t", c.specifier, c.version, r.Allows(c.version), r.Valid())
		}
	}
}

func TestPinnable(t *testing.T) {
	for pin, want := range map[[2]string]bool{
		{"torch", "2.1.0+cu118"}: true, {"tf-keras", "1!2.0.post1"}: true,
		{"-r", "1"}: false, {"a\nb", "1"}: false, {"a", "1\n"}: false, {"a", "1 --no-deps"}: false, {"a", "1.*"}: false, {"a", ""}: false,
	} {
		if got := Pinnable(pin[0], pin[1]); got != want {
			t.Errorf("Pinnable(%q) = %t", pin, got)
		}
	}
}
