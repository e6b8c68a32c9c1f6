package site

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type files map[string]string

func install(t *testing.T, content files) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "site-packages")
	for name, text := range content {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func metadata(name, version string, more ...string) string {
	return "Metadata-Version: 2.1\nName: " + name + "\nVersion: " + version + "\n" + strings.Join(append(more, ""), "\n")
}

func record(names ...string) string { return strings.Join(append(names, ""), ",sha256=x,1\r\n") }

func TestRead(t *testing.T) {
	const info, egg = "my_pkg-1.0.dist-info/", "my_pkg-1.0-py3.8.egg-info"
	for _, c := range []struct {
		name  string
		files files
		want  string // version, installer, modules, requirements and origin
	}{
		{
			"uv", files{info + "INSTALLER": "uv", info + "RECORD": record("PIL/__init__.py", "PIL/a.py", "six.py", "__pycache__/six.cpython-312.pyc",
				"_c.cpython-312-x86_64-linux-gnu.so", "my_pkg.libs/libz.so.1", "../../../bin/tool.py")},
			"1.0 uv [PIL _c six] []",
		},
		{"namespace", files{info + "RECORD": record("google/protobuf/__init__.py", "google/_upb/_message.abi3.so")}, "1.0  [google._upb google.protobuf] []"},
		{"conda", files{info + "INSTALLER": "conda\n", info + "direct_url.json": `{"url":"file:///build/work","dir_info":{}}`}, "1.0 conda [my_pkg] []"},
		{
			"editable", files{
				info + "direct_url.json": `{"url":"file:///src","dir_info":{"editable":true}}`, info + "top_level.txt": "mine\n",
				info + "RECORD": record("__editable__.my_pkg-1.0.pth", "__editable___my_pkg_1_0_finder.py"),
			}, "1.0  [mine] [] {editable file:///src }",
		},
		{
			"git", files{info + "direct_url.json": `{"url":"https://example.com/a.git","vcs_info":{"vcs":"git","commit_id":"0a1b"}}`},
			"1.0  [my_pkg] [] {vcs https://example.com/a.git 0a1b}",
		},
		{"folder", files{info + "direct_url.json": `{"url":"file:///src","dir_info":{}}`}, "1.0  [my_pkg] [] {folder file:///src }"},
		{"wheel file", files{info + "direct_url.json": `{"url":"file:///a.whl","archive_info":{}}`}, "1.0  [my_pkg] [] {archive file:///a.whl }"},
		{"build label", files{info + "METADATA": metadata("My.Pkg", "2.1.0+cu118")}, "2.1.0+cu118  [my_pkg] []"},
		{
			"requirements after a long licence", files{info + "METADATA": metadata("my-pkg", "1.0", "License: one\n        \n        two",
				"Requires-Dist: NumPy (>=1.22)", `Requires-Dist: pytest; extra == "test"`, `Requires-Dist: tzdata; python_version < "3.12"`, "\nRequires-Dist: prose")},
			"1.0  [my_pkg] [numpy tzdata]",
		},
		{
			"a line that is no header", files{info + "METADATA": metadata("my-pkg", "1.0", "Requires-Dist: numpy", "Summary: one\ntwo")},
			"1.0  [my_pkg] [numpy]",
		},
		{
			"egg-info", files{egg + "/PKG-INFO": metadata("my-pkg", "1.0"), egg + "/requires.txt": "six>=1\n\n[test]\npytest\n", egg + "/top_level.txt": "a\nb\n"},
			"1.0  [a b] [six]",
		},
		{"a control character", files{info + "METADATA": metadata("my-pkg", "1.0", "License: one\n        \f\n        two", "Requires-Dist: numpy")}, "1.0  [my_pkg] [numpy]"},
		{"egg-info as a file", files{egg: metadata("my-pkg", "1.0.post1")}, "1.0.post1  [my_pkg] []"},
		{"empty metadata", files{info + "METADATA": ""}, "1.0  [my_pkg] []"},
		{"pip's leftover", files{"~y_pkg-0.9.dist-info/METADATA": metadata("my-pkg", "0.9")}, "not installed"},
	} {
		got := "not installed"
		dists := Read([]string{install(t, c.files)})
		if d := dists["my-pkg"]; d != nil {
			var requires []string
			for _, r := range graphOf(dists).Closure("my-pkg")["my-pkg"] {
				requires = append(requires, r.Name)
			}
			got = fmt.Sprintf("%s %s %s %s", d.Version, d.Installer, d.Modules, requires)
			if d.Origin != nil {
				got += fmt.Sprintf(" {%s %s %s}", d.Origin.Kind, d.Origin.URL, d.Origin.Commit)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestSysPath(t *testing.T) {
	dir := install(t, files{
		"a-1.dist-info/METADATA":                metadata("a", "1", "Requires-Dist: b", "Requires-Dist: missing"),
		"a-1.dist-info/entry_points.txt":        "[console_scripts]\na-main = a.bin:main [cli]\n[other]\nplugin = a:p\n",
		"b-1.dist-info/METADATA":                metadata("b", "1"),
		"c-1.dist-info/METADATA":                metadata("c", "1"),
		"../my project/b.egg-info/PKG-INFO":     metadata("b", "2"),
		"../my project/b.egg-info/requires.txt": "a\n",
	})
	project := filepath.Join(dir, "..", "my project")
	dists := Read([]string{filepath.Join(dir, "python312.zip"), project, dir})
	if got := Versions(dists); !maps.Equal(got, map[string]string{"a": "1", "b": "2", "c": "1"}) {
		t.Fatalf("versions are %v", got)
	}
	if got := dists["b"].SourceDir(); got != project || dists["a"].SourceDir() != "" {
		t.Errorf("sources are in %q and %q, want only %q", got, dists["a"].SourceDir(), project)
	}
	if got := slices.Sorted(maps.Keys(graphOf(dists).Closure("a"))); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("the closure of a cycle is %v", got)
	}
	if script, plugin := dists["a"].Scripts()["a-main"], dists["a"].Scripts()["plugin"]; script != "a.bin:main" || plugin != "" {
		t.Errorf("scripts are %q and %q", script, plugin)
	}
}

func TestRelative(t *testing.T) {
	for file, want := range map[string]string{
		"/usr/lib/python3/dist-packages/a/b.py": "a/b.py", `C:\env\Lib\site-packages\b.py`: "b.py",
		"/a/site-packages/b/site-packages/c.py": "c.py", "/my-site-packages/b.py": "",
	} {
		if got, ok := Relative(file); ok != (want != "") || ok && got != want {
			t.Errorf("Relative(%q) = %q, %t", file, got, ok)
		}
	}
}

func TestProvides(t *testing.T) {
	for module, want := range map[string]bool{"torch": true, "torch.nn": true, "torchvision": false, "google.protobuf.text_format": true, "google.colab": false} {
		if got := Provides([]string{"torch", "google.protobuf"}, module); got != want {
			t.Errorf("Provides(%q) = %t", module, got)
		}
	}
}
