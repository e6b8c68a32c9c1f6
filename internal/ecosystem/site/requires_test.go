package site

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/schemas"
)

func graphOf(dists map[string]*Dist) Graph {
	return Graph{Dists: dists, Environment: pep508.EnvironmentOf(schemas.Python{Version: "3.11.4", Implementation: "cpython"}, "linux")}
}

func TestClosure(t *testing.T) {
	const egg = "[x]\nc>2\nf; os_name == 'nt'\n\n[:python_version < '3.9']\nd\n[:sys_platform == 'linux']\ne\n[x:os_name == 'nt' or os_name == 'java']\nf\n[y]\nf\n"
	for _, c := range []struct {
		name     string
		requires map[string]string // each distribution's lines of Requires-Dist
		egg      string            // b's requires.txt
		want     string
	}{
		{
			name:     "one line for each Python",
			requires: map[string]string{"a": `b>=1; python_version < "3.11"` + "\n" + `b>=2; python_version == "3.11"` + "\n" + `b>=3; python_version > "3.11"`},
			want:     "a(b>=2) b()",
		},
		{name: "another platform's", requires: map[string]string{"a": `b; sys_platform == "win32"`}, want: "a()"},
		{name: "an extra that nobody asks for", requires: map[string]string{"a": `b; extra == "x"`}, want: "a()"},
		{name: "the mere word extra", requires: map[string]string{"a": `b; sys_platform != "extra"`}, want: "a(b) b()"},
		{
			name:     "an extra that is asked for later",
			requires: map[string]string{"a": "b\nc", "b": `d; extra == "x-y"` + "\n" + `e; extra == "z"`, "c": "b[X_Y]"},
			want:     "a(b c) b(d) c(b) d()",
		},
		{
			name:     "extras made of extras",
			requires: map[string]string{"a": "b[all]", "b": `b[x,all]; extra == "all"` + "\n" + `c; extra == "x"`},
			want:     "a(b) b(c) c()",
		},
		{name: "a marker that cannot be decided", requires: map[string]string{"a": `b<1; platform_release > "5"`}, want: "a(b) b()"},
		{
			name:     "legacy syntax, a URL and a mistake",
			requires: map[string]string{"a": "b (>=1.0.*)\nc; os.name == 'posix'\nd @ file:///d.whl\ne (1.0)\nmissing"},
			want:     "a(b>=1.0.* c d e missing) b() c() d() e()",
		},
		{name: "an egg's sections", requires: map[string]string{"a": "b"}, egg: egg, want: "a(b) b(e) e()"},
		{name: "an egg's extra", requires: map[string]string{"a": "b[x]"}, egg: egg, want: "a(b) b(c>2 e) c() e()"},
	} {
		content := files{"b-1.dist-info/requires.txt": c.egg}
		for _, name := range strings.Fields("a b c d e f") {
			var lines []string
			for line := range strings.Lines(c.requires[name]) {
				lines = append(lines, "Requires-Dist: "+strings.TrimSpace(line))
			}
			content[name+"-1.dist-info/METADATA"] = metadata(name, "1", lines...)
		}
		closure := graphOf(Read([]string{install(t, content)})).Closure("a")
		var got []string
		for _, name := range slices.Sorted(maps.Keys(closure)) {
			var requires []string
			for _, requirement := range closure[name] {
				requires = append(requires, requirement.Name+requirement.Specifier)
			}
			got = append(got, name+"("+strings.Join(requires, " ")+")")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
