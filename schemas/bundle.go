package schemas

import "time"

// Format is the version of the bundle format that every release reads. A bundle uses it unless a reader of that version would
// misjudge the bundle. ThirdFormat is the newest format that this release reads. NewestFormat is format 2, despite its name.
const (
	Format       = 1
	NewestFormat = 2
	ThirdFormat  = 3
)

// Description is a bundle's config: what failed, where and on what.
type Description struct {
	Format  int       `json:"format"`
	Created time.Time `json:"created"`
	// Tool is the release of reprobox that made the bundle.
	Tool   string `json:"tool" mask:"safe"`
	Source Source `json:"source"`
	// WorkDir is the masked working folder, as an absolute path with forward slashes.
	WorkDir string  `json:"work_dir" mask:"data"`
	Failure Failure `json:"failure"`
	// Symptom is set for a bug that raises no exception. Failure then only describes the symptom.
	Symptom   *Symptom   `json:"symptom,omitempty"`
	Variables []Variable `json:"variables"`
	// Packages is the whole freeze, sorted by name.
	Packages []Package `json:"packages"`
	// Conda has the packages of a conda environment, sorted by name.
	Conda []CondaPackage `json:"conda,omitempty"`
	// Conflicts are the requirements that the reporter's packages did not meet.
	Conflicts []Conflict `json:"conflicts,omitempty" mask:"safe"`
	// Environment holds the allow-listed environment variables as they were before the first cell.
	Environment map[string]string `json:"environment"`
	// MaskedEnvironment holds placeholders for the secret environment variables that the code names.
	MaskedEnvironment map[string]string `json:"masked_environment,omitempty"`
	// UnrecordedVariables names the other environment variables that appear in the code and that the reporter had set.
	UnrecordedVariables []string `json:"unrecorded_variables,omitempty"`
	// HashSeed is a PYTHONHASHSEED with which the failure occurred, if the reporter had not set one.
	HashSeed int    `json:"hash_seed,omitempty"`
	Shell    *Shell `json:"shell,omitempty" mask:"data"`
	// Kernel means that the failure needs IPython, so a replay starts a kernel with the reporter's IPython version.
	Kernel      bool        `json:"kernel,omitempty"`
	Hosted      *Hosted     `json:"hosted,omitempty"`
	Fingerprint Fingerprint `json:"fingerprint"`
	Files       []File      `json:"files" mask:"data"`
	// ImportPaths are the folders that the local modules were imported from.
	ImportPaths []string `json:"import_paths,omitempty" mask:"data"`
	// LeftOut lists files that the code names and the bundle does not hold.
	LeftOut []string `json:"left_out,omitempty" mask:"data"`
	// LeftOutAtFailure lists the LeftOut files that the failing statement names. A release that fixes the failure will try to use them.
	LeftOutAtFailure []string `json:"left_out_at_failure,omitempty" mask:"data"`
	// StandIns describe synthetic data for the inputs that the bundle does not include.
	StandIns []StandIn `json:"stand_ins,omitempty"`
	// Hub and Downloads are what the code downloaded, or found in a download cache.
	Hub       []HubRepository `json:"hub,omitempty"`
	Downloads []Download      `json:"downloads,omitempty"`
	Random    []RandomState   `json:"random,omitempty" mask:"safe"`
	Check     *Check          `json:"check,omitempty"`
	LastGood  *LastGood       `json:"last_good,omitempty"`
	// Parent is the digest of the bundle that this one was shrunk from.
	Parent string `json:"parent,omitempty" mask:"safe"`
	// Authors has the signer IDs of each bundle that this one was derived from, the original first.
	// The list of IDs is empty for code taken from a report's text.
	Authors   [][]string  `json:"authors,omitempty" mask:"safe"`
	Diagnosis []Diagnosis `json:"diagnosis"`
	Masked    []Masked    `json:"masked,omitempty" mask:"safe"`
	Notes     []Note      `json:"notes,omitempty"`
}

// IsProject reports whether the code is more than a notebook or one script: it has further modules, or is a test.
func (d *Description) IsProject() bool {
	modules := 0
	for _, file := range d.Files {
		if file.IsPython() {
			modules++
		}
	}
	isScript := d.Source.Kind == SourceCommand || d.Source.Kind == SourceBlock
	return modules > 1 || modules == 1 && (!isScript || d.Failure.Test != "")
}

// DefaultHashSeed is the PYTHONHASHSEED of a replay whose bundle specifies none.
const DefaultHashSeed = 1

// Shell describes the environment of the code's shell commands. A replay redirects them to its own Python.
type Shell struct {
	// Prefix is the folder of the reporter's Python environment, in the form of File.Path.
	Prefix string `json:"prefix,omitempty"`
	// Blank lists files that a script sources but a bundle never includes, such as .env. A replay creates them empty.
	Blank []string `json:"blank,omitempty"`
	// Folders lists the folders that a script writes into. A replay creates them empty.
	Folders []string `json:"folders,omitempty"`
}

// Hosted lists the Colab or Kaggle features that the code used. A replay mocks them.
type Hosted struct {
	// Modules are the platform's own modules, which are on no package index.
	Modules []string `json:"modules" mask:"safe"`
	// Uploads has the paths, in the form of File.Path, of the files from each call that asked the browser for an upload.
	Uploads [][]string `json:"uploads,omitempty" mask:"data"`
}

// Source says where the cells came from.
type Source struct {
	Kind string `json:"kind" jsonschema:"enum=kernel,enum=notebook,enum=cells,enum=command,enum=block"`
	// Name is the notebook's file name, or the command line.
	Name string `json:"name,omitempty"`
	// EventLoop is set if the cells ran inside an asyncio loop, as they do in Jupyter.
	EventLoop bool `json:"event_loop,omitempty"`
}

// The kinds of Source.
const (
	SourceKernel   = "kernel"
	SourceNotebook = "notebook"
	SourceCells    = "cells"
	SourceCommand  = "command"
	SourceBlock    = "block"
)

// Cell is one execution of a cell. A cell that ran twice appears twice.
type Cell struct {
	// Number counts executions from 1.
	Number int `json:"number"`
	// Prompt is the N of the notebook's In [N].
	Prompt int `json:"prompt,omitempty"`
	// Source is the cell as it was typed.
	Source string `json:"source"`
	// Code is the source with its magics translated. It is what replay runs.
	Code    string  `json:"code"`
	Outcome string  `json:"outcome" jsonschema:"enum=ok,enum=failed,enum=interrupted,enum=unknown"`
	Seconds float64 `json:"seconds,omitempty"`
}

// The outcomes of a Cell.
const (
	CellOK          = "ok"
	CellFailed      = "failed"
	CellInterrupted = "interrupted"
	CellUnknown     = "unknown"
)

// Failure is an exception, the death of a process, a hang, or an observed Symptom.
type Failure struct {
	Kind string `json:"kind,omitempty" jsonschema:"enum=exception,enum=death,enum=hang,enum=expectation,enum=value,enum=warning,enum=time,enum=memory"`
	// Type is the exception's class, the signal's name, Exit, Killed or Timeout.
	Type   string `json:"type"`
	Module string `json:"module,omitempty"`
	// Message is the exception's message or, for a death, the fatal line.
	Message string `json:"message"`
	// Cell is the Number of the cell that was running.
	Cell int `json:"cell,omitempty"`
	// Frames run from the outermost call to the one that failed.
	Frames []Frame `json:"frames"`
	// Causes are the exceptions that led to this one, nearest first.
	Causes []Cause `json:"causes,omitempty"`
	// Threads are the other threads' stacks at a death or a hang.
	Threads       [][]Frame `json:"threads,omitempty"`
	MissingModule string    `json:"missing_module,omitempty"`
	// Definitions locate the library classes and functions that the message names.
	Definitions []Definition `json:"definitions,omitempty"`
	// HangSeconds is the time limit that a hang ran into.
	HangSeconds float64 `json:"hang_seconds,omitempty"`

	// Process is the command line of the process that failed, unless that process ran the cells.
	Process string `json:"process,omitempty"`
	// Rank is the failed process's rank in a distributed job. Test is the ID of the test that failed.
	Rank *int   `json:"rank,omitempty"`
	Test string `json:"test,omitempty"`
	// TestRunner is Unittest for a unittest test, and empty for a pytest test.
	TestRunner string `json:"test_runner,omitempty" mask:"safe"`
	// Wrappers are the failures that only propagated this one, such as a launcher's exit, nearest first.
	Wrappers []Failure `json:"wrappers,omitempty"`
	// Caught means that the program handled the exception, and exited with a failure a little later.
	Caught bool `json:"caught,omitempty"`
	// Ignored means that the cell or the script continued after this process had failed, and finished successfully.
	Ignored bool `json:"ignored,omitempty"`
	// Logged means that the program logged the exception, and kept running until it was stopped.
	Logged bool `json:"logged,omitempty"`
	// LastError is the end of the error output, if this failure or a wrapper is an exit status. It may be empty.
	LastError *string `json:"last_error,omitempty"`
}

// Definition says where a class or a function is defined.
type Definition struct {
	Name string `json:"name"`
	// Files have the form of Frame.File. A class's own file comes before the files of its bases.
	Files []string `json:"files"`
}

// Stacks returns every list of frames in the failure: its own, its threads', its causes' and its wrappers'.
func (f *Failure) Stacks() [][]Frame {
	stacks := append([][]Frame{f.Frames}, f.Threads...)
	for _, cause := range f.Causes {
		stacks = append(stacks, cause.Frames)
	}
	for _, wrapper := range f.Wrappers {
		stacks = append(stacks, wrapper.Stacks()...)
	}
	return stacks
}

// Outermost returns the failure as the cell saw it.
func (f *Failure) Outermost() *Failure {
	if len(f.Wrappers) == 0 {
		return f
	}
	return &f.Wrappers[len(f.Wrappers)-1]
}

// The kinds of Failure.
const (
	Exception = "exception"
	Death     = "death"
	Hang      = "hang"
)

// Unittest is a TestRunner.
const Unittest = "unittest"

// Killed is the Type of a death that left no trace: SIGKILL, os._exit or a lost machine.
const Killed = "Killed"

// Cause is an exception that another was raised from, raised during, or is a group of.
type Cause struct {
	Relation string  `json:"relation" jsonschema:"enum=cause,enum=context,enum=member"`
	Type     string  `json:"type"`
	Module   string  `json:"module,omitempty"`
	Message  string  `json:"message"`
	Frames   []Frame `json:"frames"`
}

// Frame is one call in a traceback.
type Frame struct {
	// File is relative to site-packages for a library, and to the working folder for a local module.
	File     string `json:"file"`
	Line     int    `json:"line"`
	Function string `json:"function"`
	Code     string `json:"code,omitempty"`
	// Cell is the Number of the cell that holds this code.
	Cell int `json:"cell,omitempty"`
	// Local is set for a frame in one of the bundle's modules.
	Local bool `json:"local,omitempty"`
	// Statement is the first line of the statement that Line is in.
	Statement int `json:"statement,omitempty"`
	// Repeats counts the identical frames that followed this one.
	Repeats int `json:"repeats,omitempty"`
}

// Variable describes a value's type and shape, without its data.
type Variable struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Shape is an array's dimensions, null where one is unknown, or a container's length.
	Shape  []*int64 `json:"shape,omitzero"`
	Dtype  string   `json:"dtype,omitempty"`
	Device string   `json:"device,omitempty"`
	// Columns are the first 100 columns of a table.
	Columns []Column `json:"columns,omitempty"`
	// Items are the first 8 items of a container.
	Items []Variable `json:"items,omitempty"`
	// Frame names the function in the traceback that this is a local of.
	Frame string `json:"frame,omitempty"`
}

// Column is one column of a table.
type Column struct {
	Name  string `json:"name"`
	Dtype string `json:"dtype"`
}

// Package is one distribution of the freeze.
type Package struct {
	// Name is normalised: lower case, with hyphens.
	Name string `json:"name" mask:"safe"`
	// Version is the one that the process had loaded.
	Version string `json:"version" mask:"safe"`
	// Installed is the version on disk, if it changed after the import.
	Installed string `json:"installed,omitempty" mask:"safe"`
	// Use is empty for a package that the code did not need.
	Use string `json:"use,omitempty" jsonschema:"enum=imported,enum=loaded,enum=dependency"`
	// Modules are the import names that it provides.
	Modules []string `json:"modules,omitempty" mask:"safe"`
	// Requires maps the packages that it depends on to its specifiers for them. Only a package with a Use has it.
	Requires map[string]string `json:"requires,omitempty" mask:"safe"`
	// ReleaseNotes and Repository are links from the metadata of a package with a Use.
	ReleaseNotes string `json:"release_notes,omitempty"`
	Repository   string `json:"repository,omitempty"`
	Installer    string `json:"installer,omitempty"`
	// BundledIn is the import path that holds an editable install's modules, if the bundle has them.
	BundledIn string `json:"bundled_in,omitempty" mask:"data"`
	// Origin is set for a package that was not installed from an index.
	Origin *Origin `json:"origin,omitempty"`
}

// The uses of a Package.
const (
	// Imported packages are named by the user's own import statements.
	Imported = "imported"
	// Loaded packages were in the process, though nothing imported requires them.
	Loaded = "loaded"
	// Dependency packages are required by the other two kinds.
	Dependency = "dependency"
)

// Origin is the folder, repository or file that a package was installed from.
type Origin struct {
	Kind   string `json:"kind" jsonschema:"enum=editable,enum=vcs,enum=folder,enum=archive"`
	URL    string `json:"url"`
	Commit string `json:"commit,omitempty"`
	// Subdirectory is the project's folder in a repository that has several.
	Subdirectory string `json:"subdirectory,omitempty"`
}

// CondaPackage is one package of a conda environment, which may be a native library.
type CondaPackage struct {
	Name    string `json:"name" mask:"safe"`
	Version string `json:"version" mask:"safe"`
	Build   string `json:"build" mask:"safe"`
	// Channel is a name, never a URL. A replay uses its own user's channels.
	Channel string `json:"channel,omitempty"`
	// Provides names the Packages that came with it.
	Provides []string `json:"provides,omitempty" mask:"safe"`
	// Loaded means that the process had loaded one of its libraries, though no Python package requires it.
	Loaded bool `json:"loaded,omitempty"`
}

// Conflict is a package's requirement that the installed version of another does not meet.
type Conflict struct {
	Package   string `json:"package"`
	Requires  string `json:"requires"`
	Specifier string `json:"specifier"`
}

// File is one file in a bundle's layers.
type File struct {
	// Path is relative to the working folder for a file inside it, and otherwise absolute. For a log it is the log's name.
	Path string `json:"path"`
	Kind string `json:"kind" jsonschema:"enum=module,enum=data,enum=log"`
	Size int64  `json:"size"`
	// Role is set for a file in the code layer that is not a Python module.
	Role string `json:"role,omitempty" jsonschema:"enum=config,enum=script,enum=resource,enum=metadata"`
}

// IsPython reports whether a file is one of the local modules.
func (f File) IsPython() bool { return f.Kind == ModuleFile && f.Role == "" }

// The roles of a File.
const (
	ConfigRole = "config"
	ScriptRole = "script"
	// ResourceRole is for a small text file inside a local package, and MetadataRole for a file in its dist-info folder.
	ResourceRole = "resource"
	MetadataRole = "metadata"
)

// The kinds of File.
const (
	ModuleFile = "module"
	DataFile   = "data"
	LogFile    = "log"
)

// Diagnosis is a likely cause of the failure.
type Diagnosis struct {
	ID       string   `json:"id" mask:"safe"`
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	Next     string   `json:"next"`
}

// Masked counts the places where one kind of private text was replaced.
type Masked struct {
	What  string `json:"what"`
	Count int    `json:"count"`
}

// Note is something that capture or the runner could not do or know.
type Note struct {
	Kind string `json:"kind" mask:"safe"`
	Cell int    `json:"cell,omitempty"`
	Text string `json:"text"`
}

// The kinds of Note that change what reprobox does. The others are only shown.
const (
	// NoteUnsupported marks a magic that the runner skipped though it may matter.
	NoteUnsupported = "unsupported"
	// NoteNotRun marks a line that installs packages, which the runner skipped.
	NoteNotRun = "not-run"
	// NoteLate means that the journal began after some of its cells had run.
	NoteLate = "late"
	// NoteNoSource means that the failing code is not in the bundle.
	NoteNoSource = "no-source"
	// NoteStandIn comes from the runner. It marks a statement whose result was replaced with synthetic data.
	NoteStandIn = "stand-in"
	// NoteLost comes from the runner. It marks a name that was left unset because its statement could not read its data.
	NoteLost = "lost"
	// NoteUnusedStandIns comes from the runner. It marks a failure in a statement that uses no synthetic data.
	NoteUnusedStandIns = "unused-stand-ins"
	// NoteSkipped marks a run that did not reach the failure point.
	// NoteNotCalled marks a run that completed the calling statement without calling the function that failed.
	NoteSkipped   = "skipped"
	NoteNotCalled = "not-called"
	// NoteVaries means that the failure was intermittent in the reporter's own check.
	NoteVaries = "varies"
	// NoteQuotesData means that the failure's message or a log may hold values of the data, and NoteMaskedData that those are masked.
	NoteQuotesData = "quotes-data"
	NoteMaskedData = "masked-data"
	// NoteFromText marks a bundle that was made from a report's text, and not captured by its reporter.
	NoteFromText = "from-text"
	// NoteLiteralData lists the places where the code or its files contain literal data.
	NoteLiteralData = "literal-data"
)
