package journal

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"
)

// This file reads what python/reprobox/_counting/_counts.py writes. The fields are in the same order, and all are doubles.
// A time is in seconds since 1970, or zero for never.

// Counts records how far a replay's processes have progressed through the frames of the captured traceback.
type Counts struct {
	// Now is when they were read.
	Now       float64
	Processes []ProcessCounts
}

// ProcessCounts are the counts of one process. There is a row for each watched frame, up to the last frame that is counted.
type ProcessCounts struct {
	CountsHeader
	Rows []Row
}

// CountsHeader describes a process as a whole.
type CountsHeader struct {
	// Program is the same for the processes of one command and rank.
	Program, Started float64
	// Uncounted is 1 if the rows are missing some events.
	Uncounted float64
	// Steps is how often a loop inside the failing statement was seen to advance. LastWork is when any loop last advanced.
	Steps, LastStep, LastWork float64
}

// Row holds the counts of a statement in the user's code, or of a library function.
type Row struct {
	// Role is zero for a frame that is not counted. Line is the line number of a statement.
	Role, Line float64
	// Repeats is 1 for a statement that may run more than once, and for a function that such a statement calls by name in a loop.
	Repeats float64
	// Calls counts the calls of the function that contains the statement.
	Calls                    float64
	Begun, Completed, Raised float64
	// BeforeRaise is the value of Completed at the last exception.
	BeforeRaise                                           float64
	FirstBegun, FirstCompleted, LastCompleted, LastRaised float64
}

// The roles of a Row.
const (
	CountedStatement = 1
	CountedFunction  = 2
)

const (
	maxCountFiles = 20_000
	// maxCount is above any count, and any time.
	maxCount = 1e12
)

// ReadCounts reads the counts in a journal's folder. It is safe to call while untrusted code is writing there.
// frames is the number of watched frames.
func ReadCounts(folder *os.Root, frames int) Counts {
	var counts Counts
	names, _ := fs.Glob(folder.FS(), "progress-*")
	for _, name := range names[:min(len(names), maxCountFiles)] {
		if process, ok := readProcessCounts(folder, name, frames); ok {
			counts.Processes = append(counts.Processes, process)
		}
	}
	counts.Now = Timestamp(time.Now())
	return counts
}

func readProcessCounts(folder *os.Root, name string, frames int) (process ProcessCounts, ok bool) {
	data := readRegular(folder, name, int64(binary.Size(CountsHeader{})+frames*binary.Size(Row{})))
	for field := range slices.Chunk(data[:len(data)/8*8], 8) {
		if value := math.Float64frombits(binary.NativeEndian.Uint64(field)); math.IsNaN(value) || value < 0 || value > maxCount {
			return process, false
		}
	}
	reader := bytes.NewReader(data)
	if binary.Read(reader, binary.NativeEndian, &process.CountsHeader) != nil {
		return process, false
	}
	process.Rows = make([]Row, reader.Len()/binary.Size(Row{}))
	return process, binary.Read(reader, binary.NativeEndian, process.Rows) == nil && process.Started > 0
}
