package invocation

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/ecosystem/pep723"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
)

// PythonOfHeader installs the dependencies in the PEP 723 header of the user's own script, as `uv run`
// would, and returns the Python of that environment. It returns request unchanged if the file has no
// such header, or if request names an interpreter. uv's progress goes to log.
func PythonOfHeader(ctx context.Context, path, request string, log io.Writer) (string, error) {
	if !strings.EqualFold(filepath.Ext(path), ".py") || request != "" && !pyenv.IsVersion(request) {
		return request, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(data)
	if err != nil || !pep723.Has(text) {
		return request, err
	}
	script := path
	if !pep723.Has(textfile.LineEnds.Replace(string(data))) { // uv does not look past a byte order mark
		folder, err := os.MkdirTemp("", "reprobox-script-")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(folder)
		script = filepath.Join(folder, filepath.Base(path))
		if err := os.WriteFile(script, []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	python, err := syncScript(ctx, script, request, log)
	if err != nil {
		return "", hint.Add(fmt.Errorf("installing the packages in the header of %s: %w", path, err), "to use your own environment, pass its Python with --python")
	}
	return python, nil
}

func syncScript(ctx context.Context, script, version string, log io.Writer) (string, error) {
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return "", err
	}
	uv, err := manager.UV(ctx)
	if err != nil {
		return "", err
	}
	sync := exec.CommandContext(ctx, uv, "sync", "--script="+script)
	if version != "" {
		sync.Args = append(sync.Args, "--python", version)
	}
	var stderr strings.Builder
	if sync.Stderr = io.MultiWriter(&stderr, cmp.Or(log, io.Discard)); sync.Run() != nil {
		return "", fmt.Errorf("uv failed: %s", strings.Join(strings.Fields(stderr.String()), " "))
	}
	found, err := exec.CommandContext(ctx, uv, "python", "find", "--script="+script).Output()
	return strings.TrimSpace(string(found)), err
}
