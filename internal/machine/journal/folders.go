package journal

import "github.com/reprobox/reprobox/schemas"

// FoldersUntil returns the changes of folder that a process had made when one of the session's cells ended.
// The process is the session's own, or a child's.
func (s *Session) FoldersUntil(process *Session, cell int) []schemas.JournalFolder {
	for i, folder := range process.Folders {
		if folder.Time > s.cellSpan(cell).to {
			return process.Folders[:i]
		}
	}
	return process.Folders
}

// FolderAt returns the working folder of the process at a time.
func (s *Session) FolderAt(time float64) string {
	current := s.WorkDir
	for _, folder := range s.Folders {
		if folder.Time < time {
			current = folder.Path
		}
	}
	return current
}

// FolderAfter returns the working folder of the process when a cell ended.
func (s *Session) FolderAfter(cell int) string { return s.FolderAt(s.cellSpan(cell).to) }
