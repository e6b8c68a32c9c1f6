// Package capture turns a failure into a masked and signed bundle.
//
// A live kernel, a dead one, a notebook's file and a command all come down to a journal's folder,
// and take the same way from there.
package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/schemas"
)

// ErrNoFailure means that nothing failed, so there is no bundle.
var ErrNoFailure = errors.New("nothing failed")

// Options are the flags of `reprobox capture`.
type Options struct {
	// Output is the bundle's file. By default it is a new one in the current folder.
	Output string
	// Include lists files, folders and patterns to put in.
	Include []string
	// Logs lists other logs, whose ends go in.
	Logs []string
	// Outputs adds what the cells printed and displayed.
	Outputs bool
	// Keep names variables whose real values go in.
	Keep []string
	// MaskData hides the strings of the data that the failure's message or a log quotes.
	MaskData bool
	// SSHKey signs the bundle too: a key's file, or "agent". By default it is REPROBOX_SSH_KEY.
	SSHKey string
	// Check replays the bundle in the environment of the given Python, before it is written. A
	// result with no verdict declines. Nil is no check; replay.Check is the usual one.
	Check func(ctx context.Context, b *bundle.Bundle, python string) (*schemas.Replay, error)

	// The rest is for File and Command, which run the code.

	// Python is a program or a version. By default it is the python on PATH.
	Python string
	// Timeout makes a longer run a failure. Zero is no limit.
	Timeout time.Duration
	// Stdin, Stdout and Stderr are the code's. Any may be nil.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Journal bundles the last failure in a journal's folder: the death of its process if that has
// died, else its last exception.
func Journal(ctx context.Context, dir string, options Options) (*schemas.Captured, error) {
	session, err := journal.Read(dir)
	if err != nil {
		return nil, err
	}
	failure := session.LastFailure()
	if journal.Abandoned(dir) {
		failure = cmp.Or(session.Death(nil), failure)
	}
	if failure == nil {
		hint := "in this kernel; run the failing cell again, then %reprobox"
		if home, err := dirs.Home(); err == nil && journal.LastDead(home) != "" {
			hint += ". For the last kernel that died, of any notebook, use %reprobox --last"
		}
		return nil, fmt.Errorf("%w %s", ErrNoFailure, hint)
	}
	request, err := prepare(options, session.WorkDir)
	if err != nil {
		return nil, err
	}
	return request.pack(ctx, dir, session, failure)
}

// Last bundles the kernel that died last.
func Last(ctx context.Context, options Options) (*schemas.Captured, error) {
	home, err := dirs.Home()
	if err != nil {
		return nil, err
	}
	dir := journal.LastDead(home)
	if dir == "" {
		return nil, fmt.Errorf("%w: no kernel has died with reprobox loaded", ErrNoFailure)
	}
	return Journal(ctx, dir, options)
}

// request is Options that have been checked, so that a mistyped path costs no long run.
type request struct {
	Options
	key *bundle.Key
	// included holds absolute paths.
	included []string
}

func prepare(options Options, workDir string) (*request, error) {
	r := &request{Options: options}
	for _, pattern := range options.Include {
		paths, err := expand(pattern, workDir)
		if err != nil {
			return nil, err
		}
		r.included = append(r.included, paths...)
	}
	r.Logs = nil
	for _, log := range options.Logs {
		file, err := os.Open(untilde(log))
		if err == nil {
			_, err = file.Read(make([]byte, 1))
			_ = file.Close()
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("--log: %w", err)
		}
		r.Logs = append(r.Logs, untilde(log))
	}
	r.Output = untilde(r.Output)
	if folder := filepath.Dir(r.Output); !isDir(folder) {
		return nil, fmt.Errorf("cannot write %s: there is no folder %s", options.Output, folder)
	}
	var err error
	r.key, err = trust.SigningKey(untilde(options.SSHKey))
	return r, err
}

// expand finds an --include from the current folder or, failing that, from the notebook's.
// A magic has no shell to expand ~ and * for it.
func expand(pattern, workDir string) ([]string, error) {
	pattern = untilde(pattern)
	here, err := filepath.Abs(pattern)
	if err != nil {
		return nil, err
	}
	places := []string{here}
	if !filepath.IsAbs(pattern) {
		// Python knows its folder by the real path, and the shell may know it by a link.
		if current, err := filepath.EvalSymlinks(mustAbs(".")); err == nil {
			places = []string{filepath.Join(current, pattern), filepath.Join(workDir, pattern)}
		}
	}
	for _, place := range places {
		if _, err := os.Stat(place); err == nil {
			return []string{place}, nil
		}
		if matches, _ := filepath.Glob(place); len(matches) > 0 {
			return matches, nil
		}
	}
	return nil, fmt.Errorf("--include %s: no such file or folder", pattern)
}

func mustAbs(path string) string {
	absolute, _ := filepath.Abs(path)
	return cmp.Or(absolute, path)
}

func untilde(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	}
	return path
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN_.-]+`)

// outputPath names the bundle. A name that we choose never replaces an earlier bundle.
func (r *request) outputPath(description schemas.Description) string {
	if r.Output != "" && !isDir(r.Output) {
		return r.Output
	}
	name := description.Source.Name
	if description.Source.Kind == schemas.SourceCommand {
		name = ""
	}
	stem := strings.Trim(unsafeInName.ReplaceAllString(strings.TrimSuffix(name, filepath.Ext(name)), "-"), "-.")
	stem = filepath.Join(r.Output, cmp.Or(stem, unsafeInName.ReplaceAllString(description.Failure.Type, "")))
	path := stem + bundle.Suffix
	for n := 2; isFile(path); n++ {
		path = fmt.Sprintf("%s-%d%s", stem, n, bundle.Suffix)
	}
	return path
}
