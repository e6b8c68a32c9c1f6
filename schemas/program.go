package schemas

// Program is the runner's input.
type Program struct {
	Source Source        `json:"source"`
	Cells  []ProgramCell `json:"cells"`
	// Capturing turns on shapes, logs and the display of values.
	Capturing   bool     `json:"capturing"`
	ImportPaths []string `json:"import_paths,omitempty"`
	// HangSeconds ends the run, with its stacks, after that long.
	HangSeconds float64 `json:"hang_seconds,omitempty"`
	// Keep names the variables to save beside the journal at the end.
	Keep []string `json:"keep,omitempty"`
	// Checks means that the bundle will be checked, which may try the real values of variables.
	Checks bool `json:"checks,omitempty"`
	// Main and HashSeed go into the journal's first line.
	Main     *Main `json:"main,omitempty"`
	HashSeed int   `json:"hash_seed,omitempty"`
	// Watched are the frames of the captured failure, outermost first. With Counting, the runner counts how far it gets along them.
	Watched  []Frame   `json:"watched,omitempty"`
	Counting *Counting `json:"counting,omitempty"`
	// StandInFiles are the paths of the synthetic files.
	StandInFiles []string `json:"stand_in_files,omitempty"`
	// Changed names the variables that the replayer has set. Code that spells one may take another way.
	Changed []string `json:"changed,omitempty"`
	// Test is the captured test, which other files' errors must not keep from running.
	Test string `json:"test,omitempty"`
	// AllTests has the tests of unittest followed, though Test names none.
	AllTests bool `json:"all_tests,omitempty"`
	// TestAlone has pytest leave out all others.
	TestAlone bool `json:"test_alone,omitempty"`
	// Deprecations has each such warning journalled, whatever the code's filters.
	Deprecations bool `json:"deprecations,omitempty"`
	// Logged ends the run once its last cell has logged this exception.
	Logged *Awaited `json:"logged,omitempty"`
	// WatchGPU has the runner notice a library that starts the GPU's driver, as a capture does. It takes an audit hook.
	WatchGPU bool `json:"watch_gpu,omitempty"`
	// Kernel and Hosted are as a Description has them.
	Kernel bool    `json:"kernel,omitempty"`
	Hosted *Hosted `json:"hosted,omitempty"`
	// System is the reporter's, if the runner is to imitate it.
	System *System `json:"system,omitempty"`
	// Script has the stand-ins of the statements of the script that the only cell starts.
	Script []StandIn `json:"script,omitempty"`
	// Offline means that the network is closed, so that there is no use in waiting to try a connection again.
	Offline bool `json:"offline,omitempty"`
	// Symptom has the runner take a reading around the last cell. With Profile, that is its functions' times.
	Symptom *Symptom `json:"symptom,omitempty"`
	Profile bool     `json:"profile,omitempty"`
	// Debug has the debugger stop at this failure. With Shell, a shell starts in place of the cells.
	Debug *Debug `json:"debug,omitempty"`
	// Tracing is set for code that has been edited to be traced.
	Tracing *Tracing `json:"tracing,omitempty"`
	// QuickExit means that no verdict depends on how Python shuts down, so it need not free what the code has made.
	QuickExit bool `json:"quick_exit,omitempty"`
}

// Tracing has a run suggest shorter code: literals for its stand-ins, and a script of its failing library call.
type Tracing struct {
	// Error is the type of the exception. It is empty for a death.
	Error string `json:"error"`
	// Code is all of the user's, and Imports has the dotted names that it imports.
	Code    string   `json:"code"`
	Imports []string `json:"imports,omitempty"`
	// Public is set if the run may reach data that the bundle does not hold. A script then spells only texts and numbers that occur in it.
	Public string `json:"public,omitempty"`
	// Root is the folder above the user's modules, and Files maps the names of the stand-in files to their paths.
	Root  string            `json:"root"`
	Files map[string]string `json:"files"`
}

// System is Windows or macOS, for a run elsewhere.
type System struct {
	// Family and Encoding are as a Fingerprint has them.
	Family   string `json:"family"`
	Encoding string `json:"encoding,omitempty"`
	// Root is the folder that stands for the reporter's machine.
	Root string `json:"root"`
}

// Counting says how a run's progress is observed.
type Counting struct {
	// Starts are the positions among the watched frames at which a further process's traceback starts.
	Starts []int `json:"starts,omitempty"`
	// Sampled has a thread look for loops that advance. With InWorker, each forked process has one too.
	Sampled  bool `json:"sampled,omitempty"`
	InWorker bool `json:"in_worker,omitempty"`
	// Untraced means that tracing would disturb the run, and Once that it would from the failing statement on.
	Untraced bool `json:"untraced,omitempty"`
	Once     bool `json:"once,omitempty"`
}

// Awaited is an exception that the reporter's program logged, and outlived.
type Awaited struct {
	Type   string  `json:"type"`
	Frames []Frame `json:"frames"`
	// Seconds is how long the cell had run by then.
	Seconds float64 `json:"seconds,omitempty"`
}

// Debug says where a debugger is to stop.
type Debug struct {
	Shell bool `json:"shell,omitempty"`
	// Type, Function and Message are those of an exception, after which it stops.
	Type     string `json:"type,omitempty"`
	Function string `json:"function,omitempty"`
	Message  string `json:"message,omitempty"`
	// File and Line are where it stops for a failure that raises nothing. A Line of zero is the first that runs, and an empty File the script's.
	Before bool   `json:"before,omitempty"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
}

// ProgramCell is a cell to run.
type ProgramCell struct {
	Source string `json:"source"`
	// Code is translated from Source if it is empty.
	Code   string `json:"code,omitempty"`
	Prompt int    `json:"prompt,omitempty"`
	// MayFail lets the run go on if this cell raises.
	MayFail bool `json:"may_fail,omitempty"`
	// Skip counts the cell without running it.
	Skip bool `json:"skip,omitempty"`
	// StandIns are those of its statements.
	StandIns []StandIn     `json:"stand_ins,omitempty"`
	Random   []RandomState `json:"random,omitempty"`
}
