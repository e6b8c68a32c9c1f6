package pyenv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// This file finds uv and runs it.

const oldestUV = "0.9"

var (
	noSolution = regexp.MustCompile(`No solution found|Failed to build|is incompatible with|` +
		`not compatible with the current|Requirements contain conflicting URLs`)
	// uv reports an index that refuses us, or is switched off, as one without the package.
	unreachable = regexp.MustCompile(`could not be queried|\b40[13] (Unauthorized|Forbidden)|network was disabled|Failed to (fetch|download)`)
	// fileRefused is for one file, which an index may have lost or blocked. Its other releases can still be tried.
	fileRefused  = regexp.MustCompile(`\((403 Forbidden|404 Not Found|410 Gone)\) for url \(\S*/([^/\s?#]+\.(?:whl|tar\.gz|zip))`)
	uvLabels     = regexp.MustCompile(`(?m)^\s*(error:|cause:|Caused by:|×|[╰├]─▶|│)|^(warning:|Using |Resolved | ?Download(ing|ed) ).*$`)
	addressLogin = regexp.MustCompile(`://[^/\s]*@`)
	// certificateHint names a flag of uv's, which reprobox does not take.
	certificateHint = regexp.MustCompile(`(help|hint): Consider enabling use of system TLS.*`)
)

// uv runs uv with the user's sources, and returns what it printed.
func (m *Manager) uv(ctx context.Context, stdin string, args ...string) (string, error) {
	if _, err := m.Sources(ctx); err != nil {
		return "", err
	}
	out, err := m.run(ctx, m.settings, stdin, args...)
	return out, m.unlessRefused(ctx, err)
}

// run gives uv some settings, and keeps all others from it.
func (m *Manager) run(ctx context.Context, settings uvSettings, stdin string, args ...string) (string, error) {
	// The file may hold passwords, so it is not kept in the cache.
	file, err := os.CreateTemp("", "reprobox-uv-*.toml")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(toml.NewEncoder(file).Encode(settings.file), file.Close()); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, m.uvPath, append([]string{"--color=never", "--no-progress", "--config-file", file.Name()}, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = strings.NewReader(stdin), &stdout, &stderr, time.Second
	others := slices.DeleteFunc(os.Environ(), uvVariables.MatchString)
	// Environments are hard links into uv's cache, so by default it is not the user's own.
	cache := cmp.Or(os.Getenv("UV_CACHE_DIR"), filepath.Join(m.cache, "uv"))
	cmd.Env = slices.Concat(others, settings.variables, []string{"UV_NO_WRAP=1", "RUST_LOG=", "UV_CACHE_DIR=" + cache})
	err = cmd.Run()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err == nil {
		return stdout.String(), nil
	}
	said := strings.Join(strings.Fields(uvLabels.ReplaceAllString(stderr.String(), "")), " ")
	said = addressLogin.ReplaceAllString(said, "://") // it quotes a line of settings as it is
	said = strings.ReplaceAll(said, file.Name(), "the settings from your uv.toml or pyproject.toml")
	if noSolution.MatchString(said) && !unreachable.MatchString(said) {
		return "", &UnsolvableError{Reason: strings.TrimPrefix(said, "No solution found when resolving dependencies ")}
	}
	if parts := fileRefused.FindStringSubmatch(said); parts != nil {
		return "", &UnsolvableError{Reason: fmt.Sprintf("the index lists %s, and answers %s for it", parts[2], parts[1])}
	}
	if strings.Contains(said, "invalid peer certificate") {
		said = certificateHint.ReplaceAllString(said, "") + " Name the file of the certificate authority in SSL_CERT_FILE."
	}
	return "", fmt.Errorf("uv %s: %w: %s", args[0], err, said)
}

// checkUV names the version that is needed, where uv is older.
func checkUV(ctx context.Context, path string) error {
	out, err := exec.CommandContext(ctx, path, "--version").CombinedOutput()
	if err != nil {
		return fmt.Errorf("starting uv, at %s: %w %s", path, err, lastLine(string(out)))
	}
	if words := strings.Fields(lastLine(string(out))); len(words) > 1 && compareVersions(words[1], oldestUV) < 0 {
		return fmt.Errorf("reprobox needs uv %s or later, and %s is %s; run `pip install --upgrade uv`, or name another in REPROBOX_UV", oldestUV, path, words[1])
	}
	return nil
}

// installedUV looks beside this program, where its wheel puts uv, then on PATH, then in the cache.
func (m *Manager) installedUV() (string, bool) {
	self, _ := os.Executable()
	for _, candidate := range []string{os.Getenv("REPROBOX_UV"), filepath.Join(filepath.Dir(self), "uv"), "uv", filepath.Join(m.cache, "uv-tool", "bin", "uv")} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, true
		}
	}
	return "", false
}

// findUV has pip put a uv in the cache as a last resort, since a program from `go install` comes without one.
func (m *Manager) findUV(ctx context.Context) (string, error) {
	if named := os.Getenv("REPROBOX_UV"); named != "" {
		return exec.LookPath(named)
	}
	if path, found := m.installedUV(); found {
		return path, nil
	}
	tool := filepath.Join(m.cache, "uv-tool")
	fetched := filepath.Join(tool, "bin", "uv")
	const advice = "install it with `pip install uv`, or name it in REPROBOX_UV"
	python, err := DefaultPython()
	if err != nil {
		return "", errors.New("uv was not found; " + advice)
	}
	unlock, err := lock(ctx, tool)
	if err != nil {
		return "", err
	}
	defer unlock()
	if path, err := exec.LookPath(fetched); err == nil {
		return path, nil
	}
	m.progress("fetching uv")
	pip := exec.CommandContext(ctx, python, "-m", "pip", "install", "--quiet", "--upgrade", "--only-binary=:all:", "--target", tool, "uv>="+oldestUV)
	settings, _ := m.pip()
	pip.Env = append(os.Environ(), "PIP_USER=0", "PIP_REQUIRE_VIRTUALENV=0", "PIP_REQUIRE_HASHES=0")
	for name, value := range map[string]string{
		"PIP_INDEX_URL": settings["index-url"], "PIP_TRUSTED_HOST": settings["trusted-host"], "PIP_CERT": cmp.Or(settings["cert"], os.Getenv("SSL_CERT_FILE")),
	} {
		if strings.TrimSpace(value) != "" {
			pip.Env = append(pip.Env, name+"="+value)
		}
	}
	if said, err := pip.CombinedOutput(); err != nil {
		return "", fmt.Errorf("uv was not found, and pip could not fetch it (%s); %s", lastLine(string(said)), advice)
	}
	return exec.LookPath(fetched)
}
