package freeze

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/schemas"
)

// failing has kiln 1.9, which its code uses, and idle 2.0, which it does not.
var failing = Counterpart{LastGood: schemas.LastGood{Packages: map[string]string{"kiln": "1.9", "idle": "2.0"}}, Used: []string{"kiln"}}

func newestOfTen(_, specifier string) (string, error) {
	for minor := 9; minor >= 0; minor-- {
		if version := fmt.Sprint("1.", minor); pep440.Allows(specifier, version) {
			return version, nil
		}
	}
	return "", nil
}

// read reads a text as the file "old", for Python 3.12 on Linux. Other files follow it as in a txtar archive.
func read(text string) (Resolved, error) {
	archive := txtar.Parse([]byte(text))
	files := map[string]string{"old": string(archive.Comment)}
	for _, file := range archive.Files {
		files[filepath.FromSlash(file.Name)] = string(file.Data)
	}
	listing, err := Source{
		Read: func(file string) (string, error) {
			if text, ok := files[file]; ok {
				return text, nil
			}
			return "", fs.ErrNotExist
		},
		Markers: func() pep508.Environment {
			return pep508.EnvironmentOf(schemas.Python{Version: "3.12.4", Implementation: "cpython", Machine: "x86_64"}, "linux")
		},
	}.Parse("old")
	if err != nil {
		return Resolved{}, err
	}
	return listing.Resolve(failing, newestOfTen)
}

func pins(packages map[string]string) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		all = append(all, name+"=="+packages[name])
	}
	return strings.Join(all, " ")
}

// parseCase is a text, the pins that it gives, and a substring of its notes. With no pins, an error with that substring is expected.
type parseCase struct{ text, pins, message string }

func check(t *testing.T, cases map[string]parseCase) {
	t.Helper()
	for name, want := range cases {
		env, err := read(want.text)
		output := strings.Join(env.Notes, "\n")
		if err != nil {
			output = err.Error()
		}
		if got := pins(env.Packages); got != want.pins || (err != nil) != (want.pins == "") || !strings.Contains(output, want.message) || want.message == "" && output != "" {
			t.Errorf("%s: got %q and %q, want %q and %q", name, got, output, want.pins, want.message)
		}
	}
}

var forms = map[string]string{
	"pip freeze":     "# frozen\nTensorflow_CPU==2.13.1\ntorch == 2.1.0+cu118  # ours\n-e git+https://example.org/x#egg=x\nlocal @ file:///croot/local_1/work\n",
	"pip-compile":    "--index-url https://example.org\ntensorflow-cpu[and-cuda]==2.13.1 \\\n    --hash=sha256:00\n    # via x\ntorch==2.1.0+cu118; python_version > '3'\n",
	"a wheel":        "tensorflow.cpu===2.13.1\ntorch @ https://example.org/torch-2.1.0%2Bcu118-cp310-cp310-linux_x86_64.whl#sha256=00\n",
	"files":          "./wheels/tensorflow_cpu-2.13.1-py3-none-any.whl\nC:\\wheels\\torch-2.1.0+cu118-cp310-cp310-win_amd64.whl\n",
	"pip list":       "Package        Version\n-------------- -------\ntensorflow-cpu 2.13.1\ntorch          2.1.0+cu118  /src\n\n[notice] A new release of pip is available: 23 -> 24\n",
	"pasted":         "<details>\n\n```console\n$ uv pip freeze\nUsing Python 3.12.4 environment at: .venv\ntensorflow-cpu==2.13.1\ntorch\u00a0==\u00a02.1.0+cu118\n```\n</details>\n",
	"in colour":      "\x1b[1mtensorflow-cpu\x1b[0m==2.13.1\n\x1b[1mtorch\x1b[0m==2.1.0+cu118\n",
	"a pasted lock":  "```toml\n[[package]]\nname\u00a0= 'tensorflow-cpu'\nversion = '2.13.1'\n[[package]]\nname = 'torch'\nversion = '2.1.0+cu118'\n```\n",
	"as JSON":        `[{"name": "tensorflow_cpu", "version": "2.13.1"}, {"name": "torch", "version": "2.1.0+cu118"}]` + "\n[notice] A new release\n",
	"micromamba":     `{"packages": [{"name": "tensorflow-cpu", "version": "2.13.1"}, {"name": "pytorch", "version": "2.1.0+cu118", "channel": "main"}]}`,
	"conda list":     "# Name  Version  Build  Channel\npython 3.10.13 h955_0\npytorch 2.1.0+cu118 py3.10 pytorch\n_mutex 0.1 main\ntensorflow-cpu 2.13.1 pypi_0 pypi\n",
	"conda list -e":  "# platform: linux-64\n_mutex=0.1=main\npytorch=2.1.0+cu118=py3.10_0\ntensorflow-cpu=2.13.1=pypi_0\n",
	"conda explicit": "@EXPLICIT\nhttps://example.org/linux-64/pytorch-2.1.0+cu118-py3.10_0.tar.bz2\nhttps://example.org/noarch/tensorflow-cpu-2.13.1-h1_0.conda#00\n",
	"conda export":   "name: base\nchannels:\n  - defaults\ndependencies:\n  - conda-forge::pytorch=2.1.0+cu118=py3\n  - tensorflow-cpu=2.9.0\n  - pip:\n    - tensorflow-cpu==2.13.1\nprefix: /opt/x\n",
	"Pipfile.lock": `{"_meta": {}, "default": {"tensorflow-cpu": {"version": "==2.13.1"}, "colorama": {"version": "==0.4.6", "markers": "os_name == 'nt'"}},
		"develop": {"torch": {"version": "==2.1.0+cu118"}}}`,
}

func TestEveryFormGivesTheSamePackages(t *testing.T) {
	for name, text := range forms {
		if env, err := read(text); err != nil || pins(env.Packages) != "tensorflow-cpu==2.13.1 torch==2.1.0+cu118" {
			t.Errorf("%s: got %v, %v", name, env.Packages, err)
		}
	}
}

func TestRequirements(t *testing.T) {
	check(t, map[string]parseCase{
		"includes":           {"-r sub/a.txt\n-- sub/a.txt --\n--requirement=../b.txt\n-rc.txt\n-- b.txt --\nkiln==1.3\n-- sub/c.txt --\nidle==1.0\n", "idle==1.0 kiln==1.3", ""},
		"included twice":     {"-r a\n-r a\n-- a --\nkiln==1.3\n", "kiln==1.3", ""},
		"a cycle":            {"kiln==1.3\n-r a\n-- a --\n\n-r ./old\n", "", `a:2: "-r ./old": old includes itself`},
		"a missing include":  {"kiln==1.3\n-r gone.txt\n", "", `old:2: "-r gone.txt": file does not exist`},
		"a remote include":   {"-r https://example.org/r.txt\n", "", "does not download"},
		"constraints":        {"-c c\nkiln\n-- c --\nkiln==1.3\nidle==1.0\nnever==1.0\nopen>=1\n", "idle==1.0 kiln==1.3 never==1.0", `c:4: "open>=1" is only a range`},
		"a quoted line":      {"idle==1.0\n> kiln==1.3\n", "", "old:2:"},
		"markers":            {"kiln==1.3 ; python_version >= '3.10' \\\n  --hash=sha256:aa\nkiln==1.0 ; python_version < '3.10'\nwin==1; os_name=='nt'\n", "kiln==1.3", ""},
		"for another Python": {"idle==1.0\nkiln==1.0; python_version < '3.10'\n", "idle==1.0", "keep their versions from the failing environment: kiln"},
		"a continuation":     {"kiln\\\n==1.3 # a comment \\\nidle==1.0\n", "idle==1.0 kiln==1.3", ""},
		"a range":            {"kiln[hot]>=1.2,<1.4\n", "kiln==1.3", `old:1: "kiln[hot]>=1.2,<1.4" is treated as 1.3`},
		"two ranges":         {"kiln<1.5\nkiln!=1.4\n", "kiln==1.3", "is treated as 1.3"},
		"a series":           {"kiln==1.2.*\n", "kiln==1.2", "is treated as 1.2"},
		"conda's range":      {"dependencies:\n- python=3.10\n- kiln >=1.2, <1.4\n", "kiln==1.3", `old:3: "kiln >=1.2, <1.4" is treated as 1.3`},
		"the failing range":  {"idle==1.0\nkiln>=1.2\n", "", `old:2: "kiln>=1.2" also allows 1.9`},
		"an empty range":     {"kiln<1\n", "", "matches no release"},
		"a bare name":        {"idle==1.0\nkiln\n", "", `old:2: "kiln" names no release`},
		"conda's freeze":     {"idle==1.0\nkiln @ file:///build/kiln_17/work\n", "", `old:2: "kiln @ file:///build/kiln_17/work" names no release`},
		"a repository":       {"idle==1.0\ngit+https://example.org/o/kiln.git@v1.3\n", "", "old:2:"},
		"another's archive":  {"idle==1.0\nkiln @ https://example.org/release-1.3.zip\n", "", "old:2:"},
		"two pins":           {"kiln==1.3\nkiln==1.4\n", "", `old:2: "kiln==1.4" disagrees with old:1: "kiln==1.3"`},
		"unused and open":    {"kiln==1.3\nidle @ file:///build/work\n", "kiln==1.3", `old:2: "idle @ file:///build/work" names no release`},
		"the project":        {"kiln==1.3\n-e .\n", "kiln==1.3", `old:2: "-e ."`},
		"Ubuntu's version":   {"kiln==1.3\ndistro-info==0.23ubuntu1\n", "kiln==1.3", "old:2:"},
		"a typing error":     {"idle==1.0\nkiln=>1.3\n", "", `old:2: "kiln=>1.3": not a valid requirement`},
		"a wrong marker":     {"kiln==1.3; python >= 3\n", "", "old:1:"},
		"an unknown option":  {"kiln==1.3\n--include a\n", "", "old:2:"},
		"a merge conflict":   {"<<<<<<< HEAD\nkiln==1.3\n=======\n", "", "old:1:"},
		"no versions":        {"numpy\npandas\n", "", "names no package"},
		"a program":          {"import kiln\nkiln.fit()\n", "", "names no package"},
	})
}

func TestNoMessageHasAPassword(t *testing.T) {
	for _, line := range []string{
		"kiln @ git+https://me:hunter2@example.org/kiln.git", "-e git+https://hunter2@example.org/x.git@main", "-r https://me:hunter2@example.org/r.txt",
		"--index https://me:a/hunter2@example.org", "kiln @ https://me:a hunter2@example.org/x", "https://example.org/x.zip?token=hunter2",
		"kiln https://me:a,hunter2@example.org", "[[package]]\nsource = https://me:hunter2@example.org", "https://me:a/hunter2@example.org",
	} {
		env, err := read("idle==1.0\n" + line)
		if output := fmt.Sprint(env.Notes, err); strings.Contains(output, "hunter2") || !strings.Contains(output, "old:") {
			t.Errorf("%s: %s", line, output)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range forms {
		f.Add(text)
	}
	for _, cases := range []map[string]parseCase{locks, reports} {
		for _, each := range cases {
			f.Add(each.text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		env, _ := read(text)
		for name, version := range env.Packages {
			if !pep508.Pinnable(name, version) {
				t.Fatalf("%q %q would reach the installer", name, version)
			}
		}
	})
}
