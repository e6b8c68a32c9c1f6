package journal

import (
	"bytes"
	"io"
	"os"
)

// Tail returns at most the last limit bytes of a log, starting at a line boundary, and whether anything was cut off.
// A full log is rotated to NAME.1, so that file comes first.
func Tail(name string, limit int64) (text string, cut bool) {
	older, _ := readEnd(name+".1", 0, limit)
	data, cut := readEnd(name, 0, limit)
	if len(older) > 0 && !cut {
		data, cut = append(older, data...), true
		data = data[max(0, int64(len(data))-limit):]
	}
	if _, rest, ok := bytes.Cut(data, []byte("\n")); cut && ok && len(rest) > 0 {
		data = rest
	}
	return string(data), cut
}

const maxStderrTail = 64 << 10

func stderrTail(name string, offset int64) string {
	if _, err := os.Stat(name + ".1"); err == nil { // offsets are meaningless once the log has been rotated
		text, _ := Tail(name, maxStderrTail)
		return text
	}
	data, _ := readEnd(name, offset, maxStderrTail)
	return string(data)
}

// readBetween returns the end of a byte range of a file.
func readBetween(name string, from, to int64) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	from = max(from, to-maxStderrTail)
	data, _ := io.ReadAll(io.NewSectionReader(file, from, max(0, to-from)))
	return string(data)
}

func readEnd(name string, offset, limit int64) (data []byte, cut bool) {
	file, err := os.Open(name)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	if offset > size { // a child's `> /dev/stderr` emptied it
		offset = 0
	}
	start := max(offset, size-limit)
	data, _ = io.ReadAll(io.NewSectionReader(file, start, limit))
	return data, start > offset
}
