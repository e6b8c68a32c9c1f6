package pyenv

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
)

// MaxStoredStandIns is the size limit for caching one run's synthetic files.
const MaxStoredStandIns = 64 << 20

// StandIn is a synthetic file or folder to make.
type StandIn struct {
	Path   string          `json:"path"`
	Recipe json.RawMessage `json:"recipe"`
}

// CopyStandIns copies synthetic files from the store to their paths below root. Files that need only the standard
// library are the same in every environment, so they are generated once, within the run's limits. If any file
// needs more, it returns false, and the environment's Python must generate them. Existing files are kept.
func (e *Env) CopyStandIns(ctx context.Context, run launch.Place, root string, standIns []StandIn) (bool, error) {
	recipes, err := json.Marshal(standIns)
	if err != nil {
		return false, err
	}
	name := filepath.Join(e.store().dir, "stand-ins", fmt.Sprintf("%.16x.zip", sha256.Sum256(append(recipes, launch.RunnerHash()...))))
	if _, err := os.Stat(name); err != nil {
		if err := e.storeStandIns(ctx, run, name, standIns); err != nil {
			return false, err
		}
	}
	return unzipMissing(name, root) == nil, nil
}

// storeStandIns writes an archive of the synthetic files, or an empty file to record that they cannot be cached.
func (e *Env) storeStandIns(ctx context.Context, run launch.Place, name string, standIns []StandIn) error {
	scratch, err := os.MkdirTemp(run.Sandbox.Writable, "stand-ins-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	place := e.store().place(sandbox.Policy{Mechanism: run.Sandbox.Mechanism, Writable: scratch, MaxMemory: run.Sandbox.MaxMemory})
	place.Dir, place.Timeout, place.MaxOutput = filepath.Join(scratch, "root"), run.Timeout, run.MaxOutput
	if err := errors.Join(os.Mkdir(place.Dir, 0o700), os.MkdirAll(filepath.Dir(name), 0o700)); err != nil {
		return err
	}
	err = launch.Tool(ctx, place, "write_synthetic_files", standIns, new(any))
	failure, failed := errors.AsType[*launch.ToolError](err)
	size := sizeOf(place.Dir)
	switch {
	case failed && strings.HasPrefix(failure.Reason, "ModuleNotFoundError"), err == nil && size > MaxStoredStandIns:
		return atomicfile.WriteBytes(name, 0o600, nil)
	case failed && !failure.AtLimit:
		return nil
	case err != nil:
		return err
	}
	e.manager.Grew(size)
	made, err := os.OpenRoot(place.Dir)
	if err != nil {
		return err
	}
	defer made.Close()
	_ = atomicfile.Write(name, 0o600, func(w io.Writer) error { // without it, the environment's Python makes them
		archive := zip.NewWriter(w)
		return errors.Join(archive.AddFS(made.FS()), archive.Close())
	})
	return nil
}

// unzipMissing extracts the files that do not exist yet. It leaves no partial file, even after an error.
func unzipMissing(name, folder string) error {
	archive, err := zip.OpenReader(name)
	if err != nil {
		return err
	}
	defer archive.Close()
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range archive.File {
		if file.Mode().IsDir() {
			err = root.MkdirAll(path.Clean(file.Name), 0o755)
		} else {
			err = unzipNew(file, root)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func unzipNew(file *zip.File, root *os.Root) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	copied, err := root.OpenFile(file.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		if info, statErr := root.Stat(file.Name); statErr == nil && info.Mode().IsRegular() {
			return nil
		}
		return err
	}
	_, err = io.Copy(copied, content)
	if err = errors.Join(err, copied.Close()); err != nil {
		_ = root.Remove(file.Name)
	}
	return err
}
