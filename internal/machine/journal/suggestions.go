package journal

import (
	"io"
	"os"
	"syscall"
)

const maxSuggestionBytes = 4 << 20

// Suggestions returns the lines of JSON that a traced run has left in a journal's folder, or "".
func Suggestions(folder string) string {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return ""
	}
	defer root.Close()
	return string(readRegular(root, "suggestions.jsonl", maxSuggestionBytes))
}

// readRegular returns the start of a regular file that untrusted code has written, or nil.
func readRegular(folder *os.Root, name string, limit int64) []byte {
	file, err := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe of that name must not block
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(file, limit))
	return data
}
