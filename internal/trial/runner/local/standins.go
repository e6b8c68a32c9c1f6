package local

import (
	"context"
	"errors"
	"fmt"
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

// writeStandIns makes the synthetic files, in a process of its own so that the cells' imports come
// in the cells' order. It returns the reason if this machine or environment cannot have the data.
func (e executor) writeStandIns(ctx context.Context, space *workspace, in *builder.Installation, place launch.Place) (string, error) {
	var files []pyenv.StandIn
	storable, bytes := in.Cached != nil, uint64(0)
	for _, standIn := range e.code.StandIns {
		room, what := place.Sandbox.MaxMemory, "of memory. --max-memory allows more"
		if usage, err := disk.Usage(space.root); err == nil && standIn.Kind == schemas.FileStandIn && usage.Free < room {
			room, what = usage.Free, "free on its disk"
		}
		if standIn.Bytes > room && room > 0 {
			return fmt.Sprintf("The stand-in for %s (%s) needs about %s, and this run has %s %s.",
				standIn.Name, standIn.Summary, humanize.IBytes(standIn.Bytes), humanize.IBytes(room), what), nil
		}
		if standIn.Kind == schemas.FileStandIn {
			name, _ := dirs.Within(space.root, space.place(standIn.Name))
			files = append(files, pyenv.StandIn{Path: filepath.FromSlash(name), Recipe: standIn.Recipe})
			bytes += standIn.Bytes
			storable = storable && bytes <= pyenv.MaxStoredStandIns
		}
	}
	if files == nil {
		return "", nil
	}
	e.progress.Say("making stand-in data")
	var copied bool
	var err error
	if storable {
		copied, err = in.Cached.CopyStandIns(ctx, place, space.root, files)
	}
	if err == nil && !copied {
		for i := range files {
			files[i].Path = filepath.Join(space.root, files[i].Path)
		}
		err = launch.Tool(ctx, place, "write_stand_ins", files, new(any))
	}
	if errors.As(err, new(*launch.ToolError)) {
		return "The stand-in files could not be made: " + space.restore(err.Error()), nil
	}
	return "", err
}

// standInsUsed names the synthetic files, and the statements' results that a run fell back on.
func standInsUsed(code *trial.Code, session *journal.Session) (names []string) {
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
