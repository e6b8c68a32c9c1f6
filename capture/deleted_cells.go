package capture

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/machine/invocation"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// noteDeletedCells warns about bundled cells that were edited or deleted since they ran, which the user may not expect to share.
func noteDeletedCells(session *journal.Session, last int) []schemas.Note {
	saved, savedAt := savedSources(session)
	var deleted []string
	for i, cell := range session.Cells[:last] {
		replaced := cell.ID != "" && slices.ContainsFunc(session.Cells[i+1:], func(later journal.Cell) bool {
			return slices.Contains(later.Deleted, cell.ID) || later.ID == cell.ID && later.Source != cell.Source
		})
		if unsaved := cell.Time < savedAt && !saved[strings.TrimSpace(cell.Source)]; (replaced || unsaved) && !cell.IsReproboxOnly() {
			deleted = append(deleted, fmt.Sprint("cell ", cell.Number))
		}
	}
	if deleted == nil {
		return nil
	}
	text := fmt.Sprintf("The bundle includes cells that were edited or deleted after they ran: %s. "+
		"To leave them out, restart the kernel, run the notebook again and capture again.", strings.Join(deleted, ", "))
	return []schemas.Note{{Kind: "gone", Text: text}}
}

// savedSources returns the cells in the notebook file, and when it was saved.
// A file with none of the session's cells is a different notebook with the same name, and is ignored.
func savedSources(session *journal.Session) (sources map[string]bool, savedAt float64) {
	info, statErr := os.Stat(session.Notebook)
	text, readErr := textfile.Read(session.Notebook)
	if statErr != nil || readErr != nil {
		return nil, 0
	}
	cells, _ := invocation.NotebookCells([]byte(text))
	sources = map[string]bool{}
	for _, cell := range cells {
		sources[strings.TrimSpace(cell.Source)] = true
	}
	if !slices.ContainsFunc(session.Cells, func(cell journal.Cell) bool { return sources[strings.TrimSpace(cell.Source)] && !cell.IsReproboxOnly() }) {
		return nil, 0
	}
	return sources, journal.Timestamp(info.ModTime())
}
