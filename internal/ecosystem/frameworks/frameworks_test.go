package frameworks

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
)

func TestTableIsConsistent(t *testing.T) {
	for _, p := range table {
		if (p.Prefix == "") == (p.Names == nil) {
			t.Errorf("%+v needs names or a prefix, and not both", p)
		}
		for _, name := range p.Names {
			if name != pep508.Normalize(name) {
				t.Errorf("%s is not normalized", name)
			}
			if !reflect.DeepEqual(Of(name), p) {
				t.Errorf("an earlier entry hides that of %s", name)
			}
		}
		mentioned := slices.Collect(maps.Keys(p.Platforms))
		for release, nightly := range p.Nightlies {
			mentioned = append(mentioned, release, nightly)
			if IsNightly(release) || !IsNightly(nightly) {
				t.Errorf("IsNightly cannot tell %s from %s", nightly, release)
			}
		}
		for name, other := range p.Substitutes {
			mentioned = append(mentioned, name, other)
			if PlatformOf(name) == "" || PlatformOf(other) != "" {
				t.Errorf("%s must be for one platform, and %s for any", name, other)
			}
		}
		for _, name := range mentioned {
			if !slices.Contains(p.Names, name) {
				t.Errorf("%s is not among %s", name, p.Names)
			}
		}
	}
}

func TestPlatformOf(t *testing.T) {
	for name, want := range map[string]string{
		"nvidia-cudnn-cu12": "linux", "triton": "linux", "tensorflow-macos": "darwin", "pyobjc-core": "darwin",
		"tensorflow-intel": "win32", "pywin32": "win32", "tensorflow": "", "tritonclient": "", "": "",
	} {
		if got := PlatformOf(name); got != want {
			t.Errorf("PlatformOf(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestCondaNamesAndAliases(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{FromConda("pytorch"), "torch"}, {FromConda("numpy"), "numpy"}, {FromConda(""), ""},
		{Unalias("tf"), "tensorflow"}, {Unalias("model"), "model"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestLists(t *testing.T) {
	for _, c := range []struct{ got, want []string }{
		{Siblings("keras"), []string{"keras-nightly"}},
		{Siblings("nvidia-cudnn-cu12"), nil},
		{Released("keras"), []string{"keras"}},
		{Released("xgboost-cpu"), []string{"xgboost-cpu", "xgboost"}},
		{Released("unheard-of"), []string{"unheard-of"}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
	if kernels := Kernels(); !slices.Contains(kernels, "ipykernel") || slices.Contains(kernels, "numpy") {
		t.Errorf("the kernels are %s", kernels)
	}
}
