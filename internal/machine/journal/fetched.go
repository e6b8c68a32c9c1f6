package journal

import (
	"slices"

	"github.com/reprobox/reprobox/schemas"
)

// FetchedUntil returns the Hugging Face Hub requests and the downloads of all processes, up to the end of a cell.
func (s *Session) FetchedUntil(cell int) ([]schemas.JournalHub, []schemas.JournalDownload) {
	hub, downloads := slices.Clone(s.Hub), slices.Clone(s.Downloads)
	for _, child := range s.Children {
		hub, downloads = append(hub, child.Hub...), append(downloads, child.Downloads...)
	}
	end := s.cellSpan(cell).to
	return slices.DeleteFunc(hub, func(each schemas.JournalHub) bool { return each.Time > end }),
		slices.DeleteFunc(downloads, func(each schemas.JournalDownload) bool { return each.Time > end })
}
