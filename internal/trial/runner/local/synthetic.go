package local

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/schemas"
)

// writeSyntheticFiles generates the synthetic files. It uses a separate process, so that the order of the cells' imports is
// unchanged. It returns an explanation if this machine or environment cannot produce the data.
func (e executor) writeSyntheticFiles(ctx context.Context, space *workspace, in *builder.Installation, place launch.Place) (*trial.Explanation, error) {
	var files []pyenv.StandIn
	storable, bytes := in.Cached != nil, uint64(0)
	for _, standIn := range e.code.StandIns {
		available, what, advice := place.Sandbox.MaxMemory, "of memory", "pass --max-memory to allow more"
		if usage, err := disk.Usage(space.root); err == nil && standIn.Kind == schemas.FileStandIn && usage.Free < available {
			available, what, advice = usage.Free, "of free disk space", "free some disk space, or set TMPDIR to a folder on a larger disk"
		}
		if standIn.Bytes > available && available > 0 {
			return trial.Explain("The synthetic data for %s (%s) needs about %s, and this run has %s %s.",
				standIn.Name, standIn.Summary, humanize.IBytes(standIn.Bytes), humanize.IBytes(available), what).WithHint("%s", advice), nil
		}
		if standIn.Kind == schemas.FileStandIn {
			name, _ := dirs.Within(space.root, space.place(standIn.Name))
			files = append(files, pyenv.StandIn{Path: filepath.FromSlash(name), Recipe: standIn.Recipe})
			bytes += standIn.Bytes
			storable = storable && bytes <= pyenv.MaxStoredStandIns
		}
	}
	if files == nil {
		return nil, nil
	}
	e.progress.Report("generating synthetic data")
	var copied bool
	var err error
	if storable {
		copied, err = in.Cached.CopyStandIns(ctx, place, space.root, files)
	}
	if err == nil && !copied {
		for i := range files {
			files[i].Path = filepath.Join(space.root, files[i].Path)
		}
		err = launch.Tool(ctx, place, "write_synthetic_files", files, new(any))
	}
	if errors.As(err, new(*launch.ToolError)) {
		return trial.Explain("The synthetic files could not be generated: %s", space.restore(err.Error())), nil
	}
	return nil, err
}

// syntheticInputs names the synthetic files, and the statements for which a run fell back on a synthetic result.
func syntheticInputs(code *trial.Code, session *journal.Session) (names []string) {
	for _, standIn := range code.StandIns {
		if standIn.Kind == schemas.FileStandIn && standIn.Bytes > 0 { // an empty folder is as good as the real one
			names = append(names, standIn.Name)
		}
	}
	for _, note := range session.Notes {
		if note.Kind == schemas.NoteStandIn && !slices.Contains(names, note.Text) {
			names = append(names, note.Text)
		}
	}
	return names
}

// tracing fills in the paths of this run.
func (w *workspace) tracing(tracing schemas.Tracing) *schemas.Tracing {
	tracing.Root, tracing.Files = w.root, map[string]string{}
	for _, standIn := range w.code.StandIns {
		if standIn.Kind == schemas.FileStandIn {
			tracing.Files[standIn.Name] = w.place(standIn.Name)
		}
	}
	return &tracing
}
