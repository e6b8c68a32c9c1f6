package journal

import "github.com/reprobox/reprobox/schemas"

// FoldersUntil returns a process's changes of working folder, up to the end of one of the session's cells.
// process is the session itself, or a child's session.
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
