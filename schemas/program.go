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
	// Watched are the frames of the captured failure, outermost first. With Counting, the runner counts how often each is executed.
	Watched  []Frame   `json:"watched,omitempty"`
	Counting *Counting `json:"counting,omitempty"`
	// StandInFiles are the paths of the synthetic files.
	StandInFiles []string `json:"stand_in_files,omitempty"`
	// Changed names the environment variables that the replaying user has set. Code that mentions one may take a different path.
	Changed []string `json:"changed,omitempty"`
	// Test is the captured test. Errors in other files must not stop it from running.
	Test string `json:"test,omitempty"`
	// AllTests makes the runner track unittest's tests even though Test is empty.
	AllTests bool `json:"all_tests,omitempty"`
	// TestAlone makes pytest deselect all other tests.
	TestAlone bool `json:"test_alone,omitempty"`
	// Deprecations records every deprecation warning in the journal, regardless of the code's warning filters.
	Deprecations bool `json:"deprecations,omitempty"`
	// Logged ends the run once its last cell has logged this exception.
	Logged *Awaited `json:"logged,omitempty"`
	// WatchGPU makes the runner detect a library that initializes the GPU driver, as capture does. This installs an audit hook.
	WatchGPU bool `json:"watch_gpu,omitempty"`
	// Kernel and Hosted have the same meanings as in Description.
	Kernel bool    `json:"kernel,omitempty"`
	Hosted *Hosted `json:"hosted,omitempty"`
	// System is the reporter's operating system, if the runner is to emulate it.
	System *System `json:"system,omitempty"`
	// Script has the synthetic data for statements in the script that the only cell starts.
	Script []StandIn `json:"script,omitempty"`
	// Offline means that the network is blocked, so that waiting to retry a connection is useless.
	Offline bool `json:"offline,omitempty"`
	// Symptom makes the runner measure the last cell. With Profile, it measures the time of each function.
	Symptom *Symptom `json:"symptom,omitempty"`
	Profile bool     `json:"profile,omitempty"`
	// Debug makes the debugger stop at the failure. With Debug.Shell, a shell starts in place of the cells.
	Debug *Debug `json:"debug,omitempty"`
	// Tracing is set for code that has been instrumented for tracing.
	Tracing *Tracing `json:"tracing,omitempty"`
	// QuickExit means that no verdict depends on how Python shuts down, so it may exit without freeing objects.
	QuickExit bool `json:"quick_exit,omitempty"`
}

// Tracing makes a run suggest shorter code: literals in place of synthetic data, and a script of only the failing library call.
type Tracing struct {
	// Error is the type of the exception. It is empty for a death.
	Error string `json:"error"`
	// Code is all of the user's code, and Imports has the dotted names that it imports.
	Code    string   `json:"code"`
	Imports []string `json:"imports,omitempty"`
	// Public is set if the run can read data that the bundle does not include.
	// A suggested script may then contain only strings and numbers that occur in Public.
	Public string `json:"public,omitempty"`
	// Root is the folder above the user's modules, and Files maps the names of the synthetic files to their paths.
	Root  string            `json:"root"`
	Files map[string]string `json:"files"`
}

// System describes the Windows or macOS machine that a run on another system emulates.
type System struct {
	// Family and Encoding have the same meanings as in Fingerprint.
	Family   string `json:"family"`
	Encoding string `json:"encoding,omitempty"`
	// Root is the folder that represents the root of the reporter's file system.
	Root string `json:"root"`
}

// Counting says how a run's progress is observed.
type Counting struct {
	// Starts are the indexes in the watched frames at which another process's traceback starts.
	Starts []int `json:"starts,omitempty"`
	// Sampled starts a thread that samples the stack to detect loops that advance. With InWorker, each forked process has one too.
	Sampled  bool `json:"sampled,omitempty"`
	InWorker bool `json:"in_worker,omitempty"`
	// Untraced turns tracing off, because it would disturb the run. Once turns it off from the failing statement on.
	Untraced bool `json:"untraced,omitempty"`
	Once     bool `json:"once,omitempty"`
}

// Awaited is an exception that the reporter's program logged, after which it kept running.
type Awaited struct {
	Type   string  `json:"type"`
	Frames []Frame `json:"frames"`
	// Seconds is how long the cell had run by then.
	Seconds float64 `json:"seconds,omitempty"`
}

// Debug says where a debugger is to stop.
type Debug struct {
	Shell bool `json:"shell,omitempty"`
	// Type, Function and Message identify the exception after which the debugger stops.
	Type     string `json:"type,omitempty"`
	Function string `json:"function,omitempty"`
	Message  string `json:"message,omitempty"`
	// File and Line are where it stops for a failure that raises no exception.
	// Line 0 means the first line that runs, and an empty File means the script.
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
	// StandIns are the synthetic data for the cell's statements.
	StandIns []StandIn     `json:"stand_ins,omitempty"`
	Random   []RandomState `json:"random,omitempty"`
}
