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

// noteGone points out the cells of a bundle that the user no longer sees in their notebook, and may think gone.
func noteGone(session *journal.Session, last int) []schemas.Note {
	saved, savedAt := savedSources(session)
	var gone []string
	for i, cell := range session.Cells[:last] {
		replaced := cell.ID != "" && slices.ContainsFunc(session.Cells[i+1:], func(later journal.Cell) bool {
			return slices.Contains(later.Deleted, cell.ID) || later.ID == cell.ID && later.Source != cell.Source
		})
		if unsaved := cell.Time < savedAt && !saved[strings.TrimSpace(cell.Source)]; (replaced || unsaved) && !cell.IsOwn() {
			gone = append(gone, fmt.Sprint("cell ", cell.Number))
		}
	}
	if gone == nil {
		return nil
	}
	text := fmt.Sprintf("Cells that are no longer in the notebook are inside, as they ran: %s. To leave them out, restart the kernel and run it again.", strings.Join(gone, ", "))
	return []schemas.Note{{Kind: "gone", Text: text}}
}

// savedSources returns the cells in the notebook's file, and when it was saved. A file with none of
// the session's cells is another notebook, which has taken the name.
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
	if !slices.ContainsFunc(session.Cells, func(cell journal.Cell) bool { return sources[strings.TrimSpace(cell.Source)] && !cell.IsOwn() }) {
		return nil, 0
	}
	return sources, journal.Timestamp(info.ModTime())
}
