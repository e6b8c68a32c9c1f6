package pyenv

import (
	"io/fs"
	"path/filepath"
)

// fileID is the same for all hard links to a file. It is an approximation, because Windows gives the real ID only for an open file.
type fileID struct {
	name       string
	size, time int64
}

func identify(path string, info fs.FileInfo) fileID {
	return fileID{filepath.Base(path), info.Size(), info.ModTime().UnixNano()}
}
