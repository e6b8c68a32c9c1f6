package reproduce

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/evidence/issuetext"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// This file runs the code in one environment, and repairs it for as long as it fails with an error other than the reported one.

const (
	maxRuns = 12
	// snippetTime is the default time limit of a run. Pasted code is short, but may block forever.
	snippetTime = 5 * time.Minute
)

// attempt holds the runs in one environment.
type attempt struct {
	*search
	env     environment
	program *program
	// layout and run belong to the last run. run is nil if there was nothing to run.
	layout *layout
	run    *schemas.Replay
	// otherFailures are the runs in which the reporter's code failed with a different error. missing lists the names, modules and files
	// whose absence made it fail.
	otherFailures []*schemas.Replay
	missing       []oracle.MissingInput
	// warning is the message of the warning that is the bug. packages are the versions that the last run had.
	warning  string
	packages map[string]string
	// hiddenError is the first error other than the reported one that findHiddenError found.
	hiddenError *schemas.Failure
	// installed are the packages that were added because a run needed them.
	installed []string
	// isBroken means that the environment could not be built, or that its packages could not be imported.
	isBroken bool
}

func (a *attempt) isReproduced() bool { return a.run != nil && a.run.Verdict == schemas.Reproduced }

func (a *attempt) hasRun() bool { return !a.isBroken }

// isWorthAnotherRelease reports whether a different release might reproduce the failure.
func (a *attempt) isWorthAnotherRelease() bool {
	switch {
	case a.isBroken:
		return true
	case a.run == nil || a.run.Verdict == schemas.Inconclusive:
		return false
	case a.symptom != nil && a.symptom.Kind == schemas.Expectation:
		return a.env.release.reason != stated // an expression can be false for many reasons
	}
	return (a.Report.Errors != nil || a.symptom != nil) && len(a.missing)+len(a.layout.undefined) == 0
}

func (a *attempt) runAndRepair(ctx context.Context) error {
	if a.symptom != nil && a.symptom.Kind == schemas.Warning {
		a.warning = a.Report.Warnings[0].Message
	}
	if err := a.findImports(ctx); err != nil || a.isBroken {
		return err
	}
	for range maxRuns {
		a.layout = a.program.layOut(nil)
		if !a.layout.hasOwnCode && a.Report.Errors == nil && a.symptom == nil || a.layout.cells == nil || a.layout.taintsExpectation {
			a.run = nil
			return nil
		}
		var err error
		if a.run, err = a.runCells(ctx, a.code(a.layout)); err != nil {
			return err
		}
		if !a.repair() {
			break
		}
	}
	if a.run.Verdict != schemas.Passed || a.symptom != nil {
		return nil
	}
	return a.findHiddenError(ctx)
}

func (a *attempt) code(l *layout) *trial.Code {
	code := &trial.Code{Description: untrustedDescription(), Cells: l.cells}
	code.Failure.Cell, code.Symptom = len(l.cells), a.symptom
	if a.symptom != nil && a.symptom.Kind == schemas.Warning {
		code.Failure.Message = a.warning
	}
	isWhole := l.skipped+len(a.program.guessed) == 0 && l.hidden == nil && !a.program.needsInput()
	code.Reported = &trial.Reported{
		Errors: a.Report.Errors, Text: a.Report.Observed, AsWritten: isWhole && a.env.release.isLikeliest, AnyError: a.Report.IsScript,
		LastCell: l.lastCell, LastLine: l.lastLine,
	}
	if a.Report.WantsError && a.Error == nil {
		code.Reported.Text = ""
	}
	return code
}

func (a *attempt) runCells(ctx context.Context, code *trial.Code) (*schemas.Replay, error) {
	spec := a.specFor(a.env, code, appendNew(a.packagesOf(a.program), a.installed...))
	if spec.Limits.Timeout == 0 {
		spec.Limits.Timeout = snippetTime
	}
	run, err := a.world.Run(ctx, spec, a.Progress)
	if err == nil {
		a.private = schemas.JoinInputs(a.private, run.PrivateInputs...)
		a.isBroken, a.packages = run.Fingerprint == nil, run.Packages
	}
	return run, err
}

// repair changes the program or its packages after a run, and reports whether another run is needed.
func (a *attempt) repair() bool {
	run, failure := a.run, a.run.Failure
	switch {
	case a.isReproduced() || a.isBroken:
		return false
	case failure == nil:
		return a.adoptOnlyWarning()
	case a.installMissing(failure):
		return true
	case run.Verdict == schemas.Inconclusive && failsInImport(failure):
		a.isBroken = true
		return false
	}
	index, known := a.layout.locate(failure)
	if !known || index == addedCode {
		a.otherFailures = append(a.otherFailures, run)
		return false
	}
	failed := &a.program.statements[index]
	if failed.hasFailed = true; failed.isOptional {
		return true
	}
	lack := oracle.MissingInputOf(a.code(a.layout), failure)
	// If a file is missing after another failure, the failed statement may have been meant to write it.
	if lack == (oracle.MissingInput{}) || lack.File != "" && a.otherFailures != nil {
		a.otherFailures = append(a.otherFailures, run)
		return a.Expect == "" // the reporter ran all of the code, so --expect is meaningless on part of it
	}
	a.missing = append(a.missing, lack)
	return true
}

// adoptOnlyWarning handles a report that gives only a warning's category. If the run printed exactly one warning of that category, it
// becomes the bug, and the result is true.
func (a *attempt) adoptOnlyWarning() bool {
	if a.symptom == nil || a.symptom.Kind != schemas.Warning || a.warning != "" {
		return false
	}
	var messages []string
	for _, e := range issuetext.Read("warning", a.run.Output).Warnings {
		if e.Type == a.symptom.Subject {
			messages = appendNew(messages, e.Message)
		}
	}
	if len(messages) == 1 {
		a.warning = messages[0]
	}
	return a.warning != ""
}

func failsInImport(failure *schemas.Failure) bool {
	return slices.ContainsFunc(failure.Frames, func(f schemas.Frame) bool { return !trial.IsUsers(f) && f.Function == "<module>" })
}

var (
	saysMissing   = regexp.MustCompile(`(?i)install|required|requires|missing|no module named|not available`)
	namedAsNeeded = regexp.MustCompile("(?i)(?:no module named|optional dependency|pip install|requires? (?:the )?(?:package|module))[ :]+['\"`]?([\\w-]+)")
)

// installMissing adds a package that a failure reports as missing, and reports whether it found one.
func (a *attempt) installMissing(failure *schemas.Failure) bool {
	words := failure.Message
	for _, cause := range failure.Causes {
		words += "\n" + cause.Message
	}
	top, _, _ := strings.Cut(failure.MissingModule, ".")
	modules := []string{top}
	for _, parts := range namedAsNeeded.FindAllStringSubmatch(words, -1) {
		modules = append(modules, parts[1])
	}
	if saysMissing.MatchString(words) { // the message may name an optional dependency that the reporter had
		modules = append(modules, slices.DeleteFunc(pysource.Words(words), func(word string) bool { return a.Report.Listed[packageOf(word)] == "" })...)
	}
	for _, module := range modules {
		name := packageOf(module)
		if module != "" && !frameworks.IsStandard(module) && a.run.Packages[name] == "" && !slices.Contains(a.installed, name) && a.isOnIndex(name) {
			a.installed = append(a.installed, name)
			return true
		}
	}
	return false
}

var (
	exportsLine = regexp.MustCompile(`(?m)^exports: (\{.*\})$`)
	moduleName  = regexp.MustCompile(`^[A-Za-z_][\w.]{0,100}$`)
)

// findImports searches the installed libraries for the names that the code uses but does not define.
func (a *attempt) findImports(ctx context.Context) error {
	names, modules := a.program.undefined(a.program.stars() != nil), a.program.imports()
	if own := a.moduleOf(a.subject); own != "" {
		modules = appendNew([]string{own}, append([]string{frameworks.SymbolModules[own]}, modules...)...)
	}
	if len(names) == 0 || len(modules)+len(a.program.stars()) == 0 {
		return nil
	}
	question, _ := json.Marshal(map[string]any{"names": names, "modules": append([]string{}, modules...), "stars": append([]string{}, a.program.stars()...)})
	source := fmt.Sprintf("from reprobox._running._exports import show\nshow(%+q)\n", question)
	code := &trial.Code{Description: untrustedDescription(), Cells: []schemas.Cell{{Number: 1, Source: source, Code: source}}, Reported: &trial.Reported{}}
	run, err := a.runCells(ctx, code)
	if err != nil || a.isBroken {
		a.run = run
		return err
	}
	found := map[string]string{}
	if parts := exportsLine.FindStringSubmatch(run.Output); parts != nil {
		_ = json.Unmarshal([]byte(parts[1]), &found) // the names then stay undefined
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		switch module, isFound := found[name]; {
		case isFound && module == "":
			a.program.added[name] = ""
		case moduleName.MatchString(module):
			a.program.added[name] = "from " + module + " import " + name
			a.program.guessed = append(slices.Clone(a.program.guessed), name)
		}
	}
	return nil
}
