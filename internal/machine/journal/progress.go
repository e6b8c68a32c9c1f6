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

// This file reads what python/reprobox/_counting/_counts.py writes. The fields are in its order, and
// all are doubles. A time is in seconds since 1970, or zero for never.

// Counts is how far a replay's processes have got along the captured failure's traceback.
type Counts struct {
	// Now is when they were read.
	Now       float64
	Processes []ProcessCounts
}

// ProcessCounts are those of one process. It has a row for each watched frame, up to the last that is counted.
type ProcessCounts struct {
	CountsHeader
	Rows []Row
}

// CountsHeader has what is known of a process as a whole.
type CountsHeader struct {
	// Program is the same for the processes of one command and rank.
	Program, Started float64
	// Uncounted is 1 if the rows lack some of what happened.
	Uncounted float64
	// Steps is how often a loop inside the failing statement was seen to have advanced. LastWork is when any loop was.
	Steps, LastStep, LastWork float64
}

// Row has the counts of a statement of the user's, or of a library's function.
type Row struct {
	// Role is zero for a frame that is not counted. Line is a statement's.
	Role, Line float64
	// Repeats is 1 for a statement that may run more than once, and for a function that such a statement calls by name in a loop.
	Repeats float64
	// Calls counts those of a statement's function.
	Calls                    float64
	Begun, Completed, Raised float64
	// BeforeRaise is what Completed was when it last raised.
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

// ReadCounts reads a journal's folder, also while a stranger's code is writing to it. frames is how many are watched.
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
