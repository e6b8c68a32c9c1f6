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

	"github.com/reprobox/reprobox/internal/base/hint"
)

// This file finds uv and runs it.

const oldestUV = "0.9"

var (
	noSolution = regexp.MustCompile(`No solution found|Failed to build|is incompatible with|` +
		`not compatible with the current|Requirements contain conflicting URLs`)
	// uv reports an index that denies access, or that offline mode disables, as one that does not have the package.
	unreachable = regexp.MustCompile(`could not be queried|\b40[13] (Unauthorized|Forbidden)|network was disabled|Failed to (fetch|download)`)
	// fileRefused is for one file, which an index may have lost or blocked. Its other releases can still be tried.
	fileRefused    = regexp.MustCompile(`\((403 Forbidden|404 Not Found|410 Gone)\) for url \(\S*/([^/\s?#]+\.(?:whl|tar\.gz|zip))`)
	uvLabels       = regexp.MustCompile(`(?m)^\s*(error:|cause:|Caused by:|×|[╰├]─▶|│)|^(warning:|Using |Resolved | ?Download(ing|ed) ).*$`)
	urlCredentials = regexp.MustCompile(`://[^/\s]*@`)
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

// run runs uv with the given settings, and hides all other uv settings from it.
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
	// Environments are hard links into uv's cache, so by default reprobox does not share the user's own uv cache.
	cache := cmp.Or(os.Getenv("UV_CACHE_DIR"), filepath.Join(m.cache, "uv"))
	cmd.Env = slices.Concat(others, settings.variables, []string{"UV_NO_WRAP=1", "RUST_LOG=", "UV_CACHE_DIR=" + cache})
	err = cmd.Run()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err == nil {
		return stdout.String(), nil
	}
	output := strings.Join(strings.Fields(uvLabels.ReplaceAllString(stderr.String(), "")), " ")
	output = urlCredentials.ReplaceAllString(output, "://") // uv quotes settings verbatim, including credentials
	output = strings.ReplaceAll(output, file.Name(), "the settings from your uv.toml or pyproject.toml")
	if noSolution.MatchString(output) && !unreachable.MatchString(output) {
		return "", &UnsolvableError{Reason: strings.TrimPrefix(output, "No solution found when resolving dependencies ")}
	}
	if parts := fileRefused.FindStringSubmatch(output); parts != nil {
		return "", &UnsolvableError{Reason: fmt.Sprintf("the index lists %s, but returns %s for it", parts[2], parts[1])}
	}
	if strings.Contains(output, "invalid peer certificate") {
		output = strings.TrimSpace(certificateHint.ReplaceAllString(output, ""))
		return "", hint.Add(fmt.Errorf("uv %s: %w: %s", args[0], err, output), "set SSL_CERT_FILE to the certificate authority's file")
	}
	return "", fmt.Errorf("uv %s: %w: %s", args[0], err, output)
}

// checkUV returns an error if uv does not start or is too old.
func checkUV(ctx context.Context, path string) error {
	out, err := exec.CommandContext(ctx, path, "--version").CombinedOutput()
	if err != nil {
		return fmt.Errorf("starting uv, at %s: %w %s", path, err, lastLine(string(out)))
	}
	if words := strings.Fields(lastLine(string(out))); len(words) > 1 && compareVersions(words[1], oldestUV) < 0 {
		return hint.Add(fmt.Errorf("reprobox needs uv %s or later, but %s is %s", oldestUV, path, words[1]),
			"run `pip install --upgrade uv`, or set REPROBOX_UV to the path of a newer uv")
	}
	return nil
}

// installedUV tries REPROBOX_UV, then the folder of this binary, where its wheel installs uv, then PATH, and then the cache.
func (m *Manager) installedUV() (string, bool) {
	self, _ := os.Executable()
	for _, candidate := range []string{os.Getenv("REPROBOX_UV"), filepath.Join(filepath.Dir(self), "uv"), "uv", filepath.Join(m.cache, "uv-tool", "bin", "uv")} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, true
		}
	}
	return "", false
}

// findUV returns the path of uv. As a last resort it installs uv into the cache with pip, since a
// binary from `go install` comes without it.
func (m *Manager) findUV(ctx context.Context) (string, error) {
	if named := os.Getenv("REPROBOX_UV"); named != "" {
		return exec.LookPath(named)
	}
	if path, found := m.installedUV(); found {
		return path, nil
	}
	tool := filepath.Join(m.cache, "uv-tool")
	fetched := filepath.Join(tool, "bin", "uv")
	const advice = "install it with `pip install uv`, or set REPROBOX_UV to its path"
	python, err := DefaultPython()
	if err != nil {
		return "", hint.Add(errors.New("uv was not found"), advice)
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
	if output, err := pip.CombinedOutput(); err != nil {
		return "", hint.Add(fmt.Errorf("uv was not found, and pip could not download it: %s", lastLine(string(output))), advice)
	}
	return exec.LookPath(fetched)
}
