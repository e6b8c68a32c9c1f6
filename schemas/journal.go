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
	// Relayed is an exception that a child put into words, as workers do to send one to their parent.
	Relayed *JournalRaised `json:"relayed,omitempty"`
	// Logged is an exception that the process logged or printed, and outlived.
	Logged *JournalLogged `json:"logged,omitempty"`
	// Deprecation is a warning with the calls that led to it, for a Program that asks for those.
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
	// OOMKills is the count of the out-of-memory killer in the control group of the process, where it has one.
	OOMKills *OOMKills `json:"oom_kills,omitempty"`
	// Environment holds the allow-listed variables, and the secret-looking ones for masking.
	Environment map[string]string `json:"environment"`
	// Main is what the cell starts, where that stands for a script or a module. Older journals lack it.
	Main *Main `json:"main,omitempty"`
	// Prefix is sys.prefix.
	Prefix string `json:"prefix,omitempty"`
	// VariableNames names all environment variables.
	VariableNames []string `json:"variable_names,omitempty"`
	// HashSeed is the PYTHONHASHSEED that reprobox chose, if it chose one.
	HashSeed int `json:"hash_seed,omitempty"`
	// Child is set in the journal of a process that the cells started, which has no cells.
	Child *JournalChild `json:"child,omitempty"`
}

// JournalNotebook is a kernel's notebook, as its front end has named it.
type JournalNotebook struct {
	// Path is empty if there is none, or none is known yet.
	Path string `json:"path"`
}

// JournalChild places a process among the others.
type JournalChild struct {
	// Parent is the name of the journal of the nearest process above it, or "" for the cells' own.
	Parent string `json:"parent"`
	// Command is its command line, and Forked means that it is a copy of its parent.
	Command []string `json:"command"`
	Forked  bool     `json:"forked,omitempty"`
	Rank    *int     `json:"rank,omitempty"`
}

// JournalRaised is an exception, and what is known around it.
type JournalRaised struct {
	Time           float64    `json:"time"`
	Failure        Failure    `json:"failure"`
	FrameVariables []Variable `json:"frame_variables,omitempty"`
	// NamedFiles are the existing files that the statements of the user's frames name.
	NamedFiles []string `json:"named_files,omitempty"`
	// ChecksStatus means that the user's code raised it right after looking at a process's exit status.
	ChecksStatus bool `json:"checks_status,omitempty"`
	// ErrorOutput is the end of another process's error output, where the exception carries that.
	ErrorOutput string `json:"error_output,omitempty"`
}

// JournalLogged is an exception as it is logged. Of many with one traceback, ever fewer are written.
type JournalLogged struct {
	JournalRaised
	// Place is equal for those of one process and one cell that have the same type and traceback.
	Place int `json:"place"`
	// Expected means that the program planned for it, as for an optional import or a retry, or logged it as no error.
	Expected bool `json:"expected,omitempty"`
	// Unhandled means that none of the user's code caught it, but a library's, such as a web framework or a thread's.
	Unhandled bool `json:"unhandled,omitempty"`
	// Awaited is "same" if it is like the Program's Logged, and "other" for another from that statement.
	Awaited string `json:"awaited,omitempty"`
}

// JournalExit is how a child ended. With neither of its exceptions, nothing is known against it.
type JournalExit struct {
	Time float64 `json:"time"`
	// Raised ended the process.
	Raised *JournalRaised `json:"raised,omitempty"`
	// Caught is one that it had handled just before.
	Caught *JournalRaised `json:"caught,omitempty"`
}

// JournalTest is written as a test starts, and as it ends.
type JournalTest struct {
	Time    float64        `json:"time"`
	ID      string         `json:"id"`
	Outcome string         `json:"outcome" jsonschema:"enum=running,enum=passed,enum=failed,enum=skipped"`
	Raised  *JournalRaised `json:"raised,omitempty"`
	// Collecting means that ID is a file or a class, whose tests were being gathered, or one of unittest's shared fixtures.
	Collecting bool `json:"collecting,omitempty"`
	// Runner is as Failure.TestRunner.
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
	// Modified is the file's own time as it was read.
	Modified float64 `json:"modified"`
	// Ran means that it was run as Python.
	Ran bool `json:"ran,omitempty"`
	// Listed means that it is a folder inside a package, whose entries the user's code asked for.
	Listed bool `json:"listed,omitempty"`
	// Upload counts from 1 the calls with which files came from a browser. Such a file was written, and not read.
	Upload int `json:"upload,omitempty"`
	// Copy names a file beside the journal that has the content as it was then.
	Copy string `json:"copy,omitempty"`
	// Test is the id of the test whose own body read it.
	Test string `json:"test,omitempty"`
}

// JournalFolder is a change of the working folder.
type JournalFolder struct {
	Time float64 `json:"time"`
	Path string  `json:"path"`
	// Lines are those of the user's code that were running.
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
	// ID is the front end's for the cell, and Deleted has those of the cells deleted since the last one ran.
	ID      string   `json:"id,omitempty"`
	Deleted []string `json:"deleted,omitempty"`
	JournalShapes
}

// JournalEnd is written after a cell. A cell without one was running when the journal ended.
type JournalEnd struct {
	// Ended is a time as the cell's is. On a busy machine that and Seconds add up to less.
	Ended          float64    `json:"ended,omitempty"`
	Number         int        `json:"number"`
	Outcome        string     `json:"outcome" jsonschema:"enum=ok,enum=failed,enum=interrupted,enum=unknown"`
	Seconds        float64    `json:"seconds,omitempty"`
	Failure        *Failure   `json:"failure,omitempty"`
	FrameVariables []Variable `json:"frame_variables,omitempty"`
	// Stopped is the KeyboardInterrupt of an interrupted cell.
	Stopped *Failure `json:"stopped,omitempty"`
	// NamedFiles, ChecksStatus and ErrorOutput are as JournalRaised has them, and Caught as JournalExit has it.
	NamedFiles   []string       `json:"named_files,omitempty"`
	ChecksStatus bool           `json:"checks_status,omitempty"`
	ErrorOutput  string         `json:"error_output,omitempty"`
	Caught       *JournalRaised `json:"caught,omitempty"`
	// Opened are files that the cell read, in a journal that has no JournalRead.
	Opened []string `json:"opened,omitempty"`
	// Quotes are strings of the data that the failure, the logs or a column's name hold, in a journal with no strings.txt.
	Quotes []string `json:"quotes,omitempty"`
	JournalShapes
}

// JournalStatement describes the results of a top-level statement that brought data in from outside.
type JournalStatement struct {
	// ID counts statements from 1. A later line with the same ID has a more thorough recipe.
	ID int `json:"id,omitempty"`
	// Unfinished means that the recipe lacks some of the Names, which would have taken too long.
	Unfinished bool `json:"unfinished,omitempty"`
	// Headers are the names of columns that came from a table's source, and not from its values.
	Headers []string `json:"headers,omitempty"`
	// File is set for a statement of a script.
	File string `json:"file,omitempty"`
	Line int    `json:"line"`
	// Names hold data, and Handles what has no recipe, such as a connection.
	Names   []string `json:"names"`
	Handles []string `json:"handles"`
	Summary string   `json:"summary"`
	Bytes   uint64   `json:"bytes"`
	// Files and Network are what it was seen to read.
	Files   []string        `json:"files"`
	Network bool            `json:"network"`
	Recipe  json.RawMessage `json:"recipe"`
}

// JournalShapes holds the variables whose descriptions changed, and the names that went.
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
	// GPUStarted means that other code than a framework's has looked up the function that starts CUDA or HIP.
	GPUStarted bool `json:"gpu_started,omitempty"`
}

// OOMKills is a reading of a control group's counter.
type OOMKills struct {
	File  string `json:"file"`
	Count int    `json:"count"`
}
