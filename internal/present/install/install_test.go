package install

import (
	"runtime"
	"strings"
	"testing"
)

func TestCommands(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are those of a POSIX shell")
	}
	groups := map[string][]string{"kiln": {""}, "glaze": {"--group=dev"}}
	for name, each := range map[string]struct {
		target Target
		python string
		want   string
	}{
		"pip":               {Target{Tool: Pip}, "", "python -m pip install glaze==2.0 kiln==1.1"},
		"a path with space": {Target{Tool: UVPip, Python: "my env/bin/python"}, "", "uv pip install --python 'my env/bin/python' glaze==2.0 kiln==1.1"},
		"a cell":            {Target{Tool: UVPip, InNotebook: true}, "", "%pip install glaze==2.0 kiln==1.1"},
		"a cell with no pip": {
			Target{Tool: UVPip, InNotebook: true, NeedsPip: true}, "",
			`import sys | !"{sys.executable}" -m ensurepip | %pip install glaze==2.0 kiln==1.1`,
		},
		"a uv project":  {Target{Tool: UV}, "3.11", "uv python pin 3.11 | uv add glaze==2.0 kiln==1.1"},
		"uv's groups":   {Target{Tool: UV, Groups: groups}, "", "uv add --frozen --group=dev glaze==2.0 | uv add --frozen kiln==1.1 | uv sync --inexact --group=dev"},
		"from outside":  {Target{Tool: UV, Project: "shop"}, "", "uv --directory shop add glaze==2.0 kiln==1.1"},
		"Poetry":        {Target{Tool: Poetry, Groups: groups}, "", "poetry add --group=dev glaze==2.0 | poetry add kiln==1.1"},
		"conda and pip": {Target{Tool: Conda, CondaNames: map[string]string{"kiln": "py-kiln"}}, "", "conda install py-kiln==1.1 | python -m pip install glaze==2.0"},
		"micromamba":    {Target{Tool: Conda, CondaProgram: "micromamba", Prefix: "env", CondaNames: map[string]string{"kiln": "kiln", "glaze": "glaze"}}, "", "micromamba install --prefix env glaze==2.0 kiln==1.1"},
		"another Python": {
			Target{Tool: UVPip, Others: []string{"clay==3"}, Editable: []string{"."}}, "3.11",
			"uv venv --python 3.11 .venv-3.11 | uv pip install --python .venv-3.11 glaze==2.0 kiln==1.1 clay==3 | uv pip install --python .venv-3.11 --no-deps -e .",
		},
	} {
		if got := strings.Join(each.target.Commands([]string{"glaze==2.0", "kiln==1.1"}, each.python), " | "); got != each.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, each.want)
		}
	}
}
