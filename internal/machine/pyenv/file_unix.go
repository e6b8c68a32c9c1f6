//go:build unix

package pyenv

import (
	"io/fs"
	"syscall"
)

// fileID is the same for all hard links to a file.
type fileID uint64

func identify(_ string, info fs.FileInfo) fileID { return fileID(info.Sys().(*syscall.Stat_t).Ino) }
