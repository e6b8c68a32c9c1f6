package capture

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/machine/journal"
)

// reads is what the processes had read and run by the time of the failure.
type reads struct {
	// cells are the cells up to the failure.
	cells []journal.Cell
	// opened are the files that were read, and ran are the files that were run as Python.
	opened, ran []string
	// entered are the folders that a process changed to.
	entered []string
	// listed are the folders inside packages that the code listed.
	listed map[string]bool
	// copies maps a file to the journal's copy of it: as it last ran, or as it was before the cells changed it.
	copies map[string]string
	// uploads maps each call that asked the browser for files to the uploaded files.
	uploads map[int][]string
	// cellTimes are the periods in which cells ran. They are slightly widened, because file timestamps are coarser than Python's clock.
	cellTimes [][2]float64
}

func findReads(session *journal.Session, cell int, others otherTests) *reads {
	r := &reads{cells: session.Cells[:cell], listed: map[string]bool{}, copies: map[string]string{}, uploads: map[int][]string{}, cellTimes: cellTimes(session)}
	for _, each := range r.cells {
		r.opened = append(r.opened, each.Opened()...)
	}
	for _, read := range slices.DeleteFunc(session.ReadsUntil(cell), others.ownsRead) {
		switch {
		case read.Upload != 0:
			r.uploads[read.Upload] = append(r.uploads[read.Upload], read.Path)
		case read.Listed:
			r.listed[read.Path] = true
		case read.Ran:
			r.ran = append(r.ran, read.Path)
		default:
			r.opened = append(r.opened, read.Path)
		}
		if read.Copy != "" && (read.Ran || !r.inCell(read.Modified)) {
			r.copies[read.Path] = filepath.Join(session.Dir, filepath.Base(read.Copy))
		}
	}
	r.entered = pathsOf(session.FoldersUntil(session, cell))
	for _, child := range session.ChildrenUntil(cell) {
		r.entered = append(r.entered, pathsOf(session.FoldersUntil(child.Session, cell))...)
	}
	r.entered = slices.Compact(slices.Sorted(slices.Values(r.entered)))
	r.opened, r.ran = slices.Compact(slices.Sorted(slices.Values(r.opened))), slices.Compact(slices.Sorted(slices.Values(r.ran)))
	return r
}

func cellTimes(session *journal.Session) [][2]float64 {
	spans := [][2]float64{}
	for _, cell := range session.Cells {
		end := float64(time.Now().Unix() + 1)
		if cell.End != nil {
			end = max(cell.Time+cell.End.Seconds, cell.End.Ended) + 0.005
		}
		if cell.Time > 0 {
			spans = append(spans, [2]float64{cell.Time - 0.011, end})
		}
	}
	return spans
}

func (r *reads) inCell(time float64) bool {
	return slices.ContainsFunc(r.cellTimes, func(span [2]float64) bool { return span[0] <= time && time <= span[1] })
}

// createdByCell reports whether a cell wrote a file without reading it first. A replay will write such a file again.
func (r *reads) createdByCell(file string) bool {
	info, err := os.Stat(file)
	return err == nil && r.copies[file] == "" && r.inCell(journal.Timestamp(info.ModTime())) && !slices.Contains(r.uploaded(), file)
}

func (r *reads) uploaded() []string {
	return slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(r.uploads))...)))
}

// asRead returns the path of a file's content as the code read it: the journal's copy if there is one, or else the file itself.
func (r *reads) asRead(file string) string {
	if copied := r.copies[file]; isFile(copied) {
		return copied
	}
	return file
}
