package schemas

import "encoding/json"

// JournalVersion is the version of the journal that this release writes, and the newest it reads.
const JournalVersion = 1

// JournalEvent is one line of a journal. Exactly one field is set.
type JournalEvent struct {
	Start     *JournalStart     `json:"start,omitempty"`
	Cell      *JournalCell      `json:"cell,omitempty"`
	End       *JournalEnd       `json:"end,omitempty"`
	Process   *JournalProcess   `json:"process,omitempty"`
	Note      *Note             `json:"note,omitempty"`
	Statement *JournalStatement `json:"statement,omitempty"`
	Random    *RandomState      `json:"random,omitempty"`
	Read      *JournalRead      `json:"read,omitempty"`
	Folder    *JournalFolder    `json:"folder,omitempty"`
	Hub       *JournalHub       `json:"hub,omitempty"`
	Download  *JournalDownload  `json:"download,omitempty"`
	Test      *JournalTest      `json:"test,omitempty"`
	Notebook  *JournalNotebook  `json:"notebook,omitempty"`
	Reading   *Reading          `json:"reading,omitempty"`
	// Relayed is an exception that a child process formatted as text, as workers do to send an exception to their parent.
	Relayed *JournalRaised `json:"relayed,omitempty"`
	// Logged is an exception that the process logged or printed, after which it kept running.
	Logged *JournalLogged `json:"logged,omitempty"`
	// Deprecation is a deprecation warning with its call stack. It is written only if the Program asks for these.
	Deprecation *Failure `json:"deprecation,omitempty"`
	// Exit is a child's last line.
	Exit *JournalExit `json:"exit,omitempty"`
	// Done is the runner's last line.
	Done *struct{} `json:"done,omitempty"`
}

// JournalStart is a journal's first line.
type JournalStart struct {
	// Time is in seconds since 1970.
	Time       float64 `json:"time"`
	Version    int     `json:"version"`
	Source     Source  `json:"source"`
	WorkDir    string  `json:"work_dir"`
	Executable string  `json:"executable"`
	Stdlib     string  `json:"stdlib"`
	Python     Python  `json:"python"`
	Libc       string  `json:"libc,omitempty"`
	// OOMKills is the number of out-of-memory kills in the process's control group, if it has one.
	OOMKills *OOMKills `json:"oom_kills,omitempty"`
	// Environment holds the allow-listed environment variables, and those that look secret, so that their values can be masked.
	Environment map[string]string `json:"environment"`
	// Main is the script or module that the cell starts, if any. Older journals do not have it.
	Main *Main `json:"main,omitempty"`
	// Prefix is sys.prefix.
	Prefix string `json:"prefix,omitempty"`
	// VariableNames names all environment variables.
	VariableNames []string `json:"variable_names,omitempty"`
	// HashSeed is the PYTHONHASHSEED that reprobox chose, if it chose one.
	HashSeed int `json:"hash_seed,omitempty"`
	// Child is set in the journal of a process that the cells started. Such a journal has no cells.
	Child *JournalChild `json:"child,omitempty"`
}

// JournalNotebook is a kernel's notebook file, as reported by the front end.
type JournalNotebook struct {
	// Path is empty if there is none, or none is known yet.
	Path string `json:"path"`
}

// JournalChild identifies a child process and its parent.
type JournalChild struct {
	// Parent is the journal name of the nearest ancestor process, or "" if that is the process that runs the cells.
	Parent string `json:"parent"`
	// Command is its command line, and Forked means that it is a copy of its parent.
	Command []string `json:"command"`
	Forked  bool     `json:"forked,omitempty"`
	Rank    *int     `json:"rank,omitempty"`
}

// JournalRaised is an exception with its context.
type JournalRaised struct {
	Time           float64    `json:"time"`
	Failure        Failure    `json:"failure"`
	FrameVariables []Variable `json:"frame_variables,omitempty"`
	// NamedFiles are the existing files that are named by the statements in the user's frames.
	NamedFiles []string `json:"named_files,omitempty"`
	// ChecksStatus means that the user's code raised it right after looking at a process's exit status.
	ChecksStatus bool `json:"checks_status,omitempty"`
	// ErrorOutput is the end of another process's error output, where the exception carries that.
	ErrorOutput string `json:"error_output,omitempty"`
}

// JournalLogged is an exception at the time when it is logged. Repeats of the same traceback are written less and less often.
type JournalLogged struct {
	JournalRaised
	// Place is the same for exceptions with the same type and traceback, within one process and one cell.
	Place int `json:"place"`
	// Expected means that the program anticipated the exception, as with an optional import or a retry, or did not log it as an error.
	Expected bool `json:"expected,omitempty"`
	// Unhandled means that the exception was caught by a library, such as a web framework or threading, and not by the user's code.
	Unhandled bool `json:"unhandled,omitempty"`
	// Awaited is "same" if the exception matches the Program's Logged, and "other" for a different exception from the same statement.
	Awaited string `json:"awaited,omitempty"`
}

// JournalExit is how a child process ended. If neither exception is set, no failure is known.
type JournalExit struct {
	Time float64 `json:"time"`
	// Raised ended the process.
	Raised *JournalRaised `json:"raised,omitempty"`
	// Caught is an exception that the process handled just before it exited.
	Caught *JournalRaised `json:"caught,omitempty"`
}

// JournalTest is written as a test starts, and as it ends.
type JournalTest struct {
	Time    float64        `json:"time"`
	ID      string         `json:"id"`
	Outcome string         `json:"outcome" jsonschema:"enum=running,enum=passed,enum=failed,enum=skipped"`
	Raised  *JournalRaised `json:"raised,omitempty"`
	// Collecting means that ID is a file or a class whose tests were being collected, or a shared unittest fixture.
	Collecting bool `json:"collecting,omitempty"`
	// Runner has the same meaning as Failure.TestRunner.
	Runner string `json:"runner,omitempty"`
}

// The outcomes of a JournalTest.
const (
	TestRunning = "running"
	TestPassed  = "passed"
	TestFailed  = "failed"
	TestSkipped = "skipped"
)

// JournalRead is a file that a process read through Python, or ran. Native readers leave no trace here.
type JournalRead struct {
	Time float64 `json:"time"`
	Path string  `json:"path"`
	// Modified is the file's modification time when it was read.
	Modified float64 `json:"modified"`
	// Ran means that it was run as Python.
	Ran bool `json:"ran,omitempty"`
	// Listed means that Path is a folder inside a package, which the user's code listed.
	Listed bool `json:"listed,omitempty"`
	// Upload numbers the browser upload that brought the file, from 1. Such a file was written, and not read.
	Upload int `json:"upload,omitempty"`
	// Copy names a file beside the journal that has the content at the time of reading.
	Copy string `json:"copy,omitempty"`
	// Test is the ID of the test whose own body read the file.
	Test string `json:"test,omitempty"`
}

// JournalFolder is a change of the working folder.
type JournalFolder struct {
	Time float64 `json:"time"`
	Path string  `json:"path"`
	// Lines are the lines of the user's code that were running.
	Lines []JournalLine `json:"lines"`
}

// JournalLine is a line of a cell or of a file.
type JournalLine struct {
	Cell int    `json:"cell,omitempty"`
	File string `json:"file,omitempty"`
	Line int    `json:"line"`
}

// Main is the code that runs as __main__. Exactly one field is set.
type Main struct {
	// Script is a file's path, which may be relative to the working folder.
	Script string `json:"script,omitempty"`
	// Module is the name after `python -m`.
	Module string `json:"module,omitempty"`
}

// JournalCell is written before a cell runs.
type JournalCell struct {
	Number int    `json:"number"`
	Prompt int    `json:"prompt"`
	Source string `json:"source"`
	Code   string `json:"code"`
	// File is the name that the cell's frames have.
	File string `json:"file"`
	// StderrOffset is where this cell's part of stderr.log starts.
	StderrOffset int64 `json:"stderr_offset"`
	// Time is in seconds since 1970.
	Time float64 `json:"time,omitempty"`
	// ID is the front end's ID for the cell. Deleted has the IDs of the cells that were deleted since the previous cell ran.
	ID      string   `json:"id,omitempty"`
	Deleted []string `json:"deleted,omitempty"`
	JournalShapes
}

// JournalEnd is written after a cell. A cell without one was running when the journal ended.
type JournalEnd struct {
	// Ended is in seconds since 1970. On a busy machine it can be later than the cell's Time plus Seconds.
	Ended          float64    `json:"ended,omitempty"`
	Number         int        `json:"number"`
	Outcome        string     `json:"outcome" jsonschema:"enum=ok,enum=failed,enum=interrupted,enum=unknown"`
	Seconds        float64    `json:"seconds,omitempty"`
	Failure        *Failure   `json:"failure,omitempty"`
	FrameVariables []Variable `json:"frame_variables,omitempty"`
	// Stopped is the KeyboardInterrupt of an interrupted cell.
	Stopped *Failure `json:"stopped,omitempty"`
	// NamedFiles, ChecksStatus and ErrorOutput have the same meanings as in JournalRaised, and Caught as in JournalExit.
	NamedFiles   []string       `json:"named_files,omitempty"`
	ChecksStatus bool           `json:"checks_status,omitempty"`
	ErrorOutput  string         `json:"error_output,omitempty"`
	Caught       *JournalRaised `json:"caught,omitempty"`
	// Opened are files that the cell read, in a journal that has no JournalRead.
	Opened []string `json:"opened,omitempty"`
	// Quotes are strings from the data that appear in the failure, the logs or a column name. Only a journal with no strings.txt has them.
	Quotes []string `json:"quotes,omitempty"`
	JournalShapes
}

// JournalStatement describes the results of a top-level statement that read external data.
type JournalStatement struct {
	// ID counts statements from 1. A later line with the same ID has a more thorough recipe.
	ID int `json:"id,omitempty"`
	// Unfinished means that the recipe omits some of the Names, because describing them would have taken too long.
	Unfinished bool `json:"unfinished,omitempty"`
	// Headers are the column names that came from a table's header or schema, and not from its values.
	Headers []string `json:"headers,omitempty"`
	// File is set for a statement of a script.
	File string `json:"file,omitempty"`
	Line int    `json:"line"`
	// Names are the variables that hold data. Handles are those with no recipe, such as a connection.
	Names   []string `json:"names"`
	Handles []string `json:"handles"`
	Summary string   `json:"summary"`
	Bytes   uint64   `json:"bytes"`
	// Files and Network are what the statement was seen to read.
	Files   []string        `json:"files"`
	Network bool            `json:"network"`
	Recipe  json.RawMessage `json:"recipe"`
}

// JournalShapes holds the variables whose descriptions changed, and the names that were deleted.
type JournalShapes struct {
	Variables []Variable `json:"variables,omitempty"`
	Gone      []string   `json:"gone,omitempty"`
}

// JournalProcess holds what changed in the process. Modules and Libraries add to earlier lines.
type JournalProcess struct {
	// Path is sys.path.
	Path []string `json:"path,omitempty"`
	// Modules maps import names to files.
	Modules map[string]string `json:"modules,omitempty"`
	// Versions maps top-level modules to their __version__.
	Versions  map[string]string `json:"versions,omitempty"`
	Libraries []string          `json:"libraries,omitempty"`
	// Installed lists the names of the metadata folders on sys.path.
	Installed   []string          `json:"installed,omitempty"`
	Environment map[string]string `json:"environment,omitempty"`
	Frameworks  []Framework       `json:"frameworks,omitempty"`
	// GPUContext means that the process has mapped the device file behind a CUDA context.
	GPUContext bool `json:"gpu_context,omitempty"`
	// GPUStarted means that code outside the frameworks looked up the function that initializes CUDA or HIP.
	GPUStarted bool `json:"gpu_started,omitempty"`
}

// OOMKills is the value of a control group's counter of out-of-memory kills.
type OOMKills struct {
	File  string `json:"file"`
	Count int    `json:"count"`
}
