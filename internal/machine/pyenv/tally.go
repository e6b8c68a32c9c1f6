package pyenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Measuring the cache takes a second for each TensorFlow in it. So a tally file holds the time and result of the last
// measurement, followed by a line for each addition, and Trim measures only if the tally exceeds the limit. Additions
// are overestimated. Anything that they miss, such as a failed download, is counted when the tally expires.
const tallyLifetime = 24 * time.Hour

func (m *Manager) tallyFile() string { return filepath.Join(m.cache, "tally") }

func (m *Manager) startTally(bytes uint64) {
	_ = os.WriteFile(m.tallyFile(), fmt.Appendln(nil, time.Now().Unix(), bytes), 0o644) // without one, Trim measures
}

// Grew notes an addition to the cache.
func (m *Manager) Grew(bytes uint64) {
	m.built.Store(true)
	if file, err := os.OpenFile(m.tallyFile(), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		defer file.Close()
		fmt.Fprintln(file, bytes)
	}
}

// tally returns an approximate upper bound on the cache's size, if it is known.
func (m *Manager) tally() (bytes uint64, known bool) {
	text, _ := os.ReadFile(m.tallyFile())
	for i, field := range strings.Fields(string(text)) {
		number, err := strconv.ParseUint(field, 10, 50)
		if err != nil || i == 0 && time.Since(time.Unix(int64(number), 0)).Abs() > tallyLifetime {
			return 0, false
		}
		if known = i > 0; known {
			bytes += number
		}
	}
	return bytes, known
}

// recordedBytes returns the size of an environment according to its packages' RECORD files.
func (e *Env) recordedBytes() (bytes uint64) {
	for _, folder := range e.metadataFolders() {
		record, _ := os.ReadFile(filepath.Join(e.Site(), folder, "RECORD"))
		for line := range strings.Lines(string(record)) {
			size, _ := strconv.ParseUint(strings.TrimSpace(line[strings.LastIndexByte(line, ',')+1:]), 10, 40)
			bytes += size
		}
	}
	return bytes
}
