package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/evidence/results"
	"github.com/reprobox/reprobox/internal/present/export"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/strategy/shrink"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds the simplest export that reproduces the failure when it is run.

const (
	// Code that ran for longer than longRunTime on the reporter's machine is run only with --timeout.
	longRunTime = 5 * time.Minute
	// simplifyLimit is the time limit of the search for simpler code.
	simplifyLimit = 2 * time.Minute
)

// CheckOptions controls the run that checks an export.
type CheckOptions struct {
	// Skip turns the check off.
	Skip bool
	Spec trial.Spec
	// Step, if set, is called at the start of each step.
	Step func(string)
}

func (c CheckOptions) announce(step string) {
	if c.Step != nil {
		c.Step(step)
	}
}

// exported is an export, with the bundle contents that it was made from. Their files have been deleted and cannot be read.
type exported struct {
	export.File
	contents bundle.Contents
	check    *schemas.Check
	// caveat describes what the check does not prove, or is empty.
	caveat string
}

func exportCode(ctx context.Context, b *bundle.Bundle, kind codeFormat, checking CheckOptions) (*exported, error) {
	dir, err := os.MkdirTemp("", "reprobox-export-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	contents, err := b.Unpack(dir)
	if err != nil {
		return nil, err
	}
	// Write the plain export first, so that a bundle which cannot be exported fails before anything runs.
	file, err := kind.write(ctx, contents, export.Plain)
	if err != nil {
		return nil, err
	}
	unchecked := func(why string, hints ...string) *exported {
		return &exported{File: file, contents: contents, check: notRun(kind, hint.Join(why, hints...))}
	}
	switch seconds := trial.CodeOf(&b.Inspection).Seconds(); {
	case checking.Skip:
		return unchecked("--no-check was given."), nil
	case seconds > longRunTime.Seconds() && checking.Spec.Limits.Timeout == 0:
		return unchecked(fmt.Sprintf("the code ran for %.0f minutes on the reporter's machine.", seconds/60), "pass --timeout to run it anyway"), nil
	case kind.name == "notebook" && b.Failure.Kind == schemas.Hang:
		return unchecked("it would hang."), nil
	}
	if err := checking.Spec.Validate(); err != nil {
		return nil, err
	}
	made, err := exportChecked(ctx, b, contents, kind, checking)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if missed, is := errors.AsType[*shrink.NotReproducedError](err); is {
		return unchecked("the bundle itself does not reproduce its failure on this machine. "+publicReason(missed.Run), publicHints(missed.Run)...), nil
	} else if err != nil {
		cause, hints := hint.Split(redact.Here().Text(err.Error()))
		first, _, _ := strings.Cut(cause, "\n")
		return unchecked(first, hints...), nil
	}
	return made, nil
}

func exportChecked(ctx context.Context, b *bundle.Bundle, contents bundle.Contents, kind codeFormat, checking CheckOptions) (*exported, error) {
	options := shrink.Options{Base: checking.Spec, Limit: simplifyLimit, Known: results.PassingEnvironmentOf(results.Bisection(b.Inspection)), Progress: func(schemas.Extent) {}}
	machines, err := shrink.OpenRunner(ctx, b, &options)
	if err != nil {
		return nil, err
	}
	defer machines.Close()
	checking.announce("simplifying the code")
	simple, err := shrink.Simplify(ctx, machines, b, contents, options)
	if err != nil {
		return nil, err
	}
	checking.announce("running the " + kind.name)
	var made *exported
	tried := map[string]bool{}
	for _, style := range []export.Style{export.Plain, export.Subprocess, export.Exact} {
		file, err := kind.write(ctx, simple.Contents, style)
		if err != nil {
			return nil, err
		} else if tried[file.Text] {
			continue
		}
		tried[file.Text] = true
		if kind.name == "test" && simple.Description.Symptom.Compares() {
			return &exported{File: file, contents: simple.Contents, check: notRun(kind, "it installs the reporter's packages itself in order to compare results.")}, nil
		}
		spec := simple.Failing
		spec.Code, spec.NoRepairs = kind.program(simple.Description, file.Text), true
		spec.Environment.With = append(slices.Clone(spec.Environment.With), trial.ParseChanges(file.Extra...)...)
		run, err := machines.Run(ctx, spec, trial.Progress{})
		if err != nil {
			return nil, err
		}
		// If no style reproduces the failure, keep the plain one, which is the easiest to fix.
		if check := judge(&simple.Description, kind.name, file.Text, run); made == nil || check.Verdict == schemas.Reproduced {
			made = &exported{File: file, contents: simple.Contents, check: check}
		}
		if made.check.Verdict == schemas.Reproduced {
			break
		}
	}
	if simple.IsBareCall {
		made.caveat = "This code is only the failing library call, and may fail on every release. After a bisection, export also checks that it passes on a good release. "
	}
	if with := checking.Spec.Environment.With; len(with) > 0 {
		made.caveat += "The check ran with " + redact.Here().Text(strings.Join(trial.Texts(with), ", ")) + ", which the " + kind.name + " does not install."
	}
	made.caveat = strings.TrimSpace(made.caveat)
	made.check.Reason = strings.TrimSpace(made.check.Reason + " " + made.caveat)
	return made, nil
}

func notRun(kind codeFormat, why string) *schemas.Check {
	return &schemas.Check{Reason: fmt.Sprintf("The %s was not run: %s", kind.name, why)}
}

// publicReason returns a run's reason, unless the run had private inputs, since a report may be posted.
func publicReason(run *schemas.Replay) string {
	if run.PrivateInputs != nil {
		return "The verdict is " + string(run.Verdict) + ", and `reprobox replay` prints the reason."
	}
	return redact.Here().Text(run.Reason)
}

// publicHints is like publicReason, for a run's hints.
func publicHints(run *schemas.Replay) (hints []string) {
	if run.PrivateInputs != nil {
		return nil
	}
	for _, each := range run.Hints {
		hints = append(hints, redact.Here().Text(each))
	}
	return hints
}

// codeFormat is an export format that can be run.
type codeFormat struct {
	name           string
	allowsComments bool
	write          func(context.Context, bundle.Contents, export.Style) (export.File, error)
	// program returns code that runs the export's text with the bundle's packages, but without its cells, files or environment variables.
	program func(d schemas.Description, text string) *trial.Code
}

var codeFormats = map[string]codeFormat{
	"script": {"script", true, export.Script, func(d schemas.Description, text string) *trial.Code { return runningFile(d, text, runScript) }},
	"pytest": {"test", true, export.Pytest, runningTest},
	"ipynb":  {"notebook", false, export.Notebook, runningNotebook},
}

const (
	exportName = "reprobox_export.py"
	runScript  = `import os, runpy, sys
sys.argv = [os.path.abspath("` + exportName + `")]
runpy.run_path(sys.argv[0], run_name="__main__")
`
	// The reporter's environment may not have pytest, so the two fixtures that an exported test uses are mocked.
	runTest = `import os, pathlib, sys, tempfile, types
sys.path[0], sys.argv = os.getcwd(), ["pytest", "-q", "` + exportName + `"]
import reprobox_export
patch = types.SimpleNamespace(setenv=os.environ.__setitem__, chdir=os.chdir, setattr=setattr, syspath_prepend=lambda path: sys.path.insert(0, path))
fixtures = {"monkeypatch": patch, "tmp_path": pathlib.Path(tempfile.mkdtemp())}
(test,) = [value for name, value in vars(reprobox_export).items() if name.startswith("test_") and getattr(value, "__module__", "") == "reprobox_export"]
test(*(fixtures[name] for name in test.__code__.co_varnames[: test.__code__.co_argcount]))
`
	runPytest = `import sys, pytest
sys.exit(pytest.main(["` + exportName + `"]))
`
)

func codeWithPackagesOnly(d schemas.Description, source schemas.Source, cells []schemas.Cell) *trial.Code {
	failure := schemas.Failure{Kind: schemas.Exception, Type: d.Failure.Type, Message: d.Failure.Message, Cell: len(cells), Logged: d.Failure.Logged}
	if failure.Logged { // the run is stopped once it has logged the exception
		failure.Frames = slices.DeleteFunc(slices.Clone(d.Failure.Frames), trial.IsUsers)
	}
	return &trial.Code{Cells: cells, Description: schemas.Description{
		Source: source, WorkDir: "/export", Failure: failure, Packages: d.Packages, Conda: d.Conda, Conflicts: d.Conflicts,
		Fingerprint: d.Fingerprint, Hub: d.Hub, Downloads: d.Downloads, Created: d.Created,
	}}
}

func runningFile(d schemas.Description, text, cell string) *trial.Code {
	code := codeWithPackagesOnly(d, schemas.Source{Kind: schemas.SourceCommand}, []schemas.Cell{{Number: 1, Source: cell, Code: cell, Outcome: schemas.CellFailed}})
	code.Files, code.Modules = []schemas.File{{Path: exportName, Kind: schemas.ModuleFile}}, map[string][]byte{exportName: []byte(text)}
	return code
}

func runningTest(d schemas.Description, text string) *trial.Code {
	if export.RanUnderPytest(d) && !export.UsesSubprocess(text) {
		return runningFile(d, text, runPytest)
	}
	return runningFile(d, text, runTest)
}

func runningNotebook(d schemas.Description, text string) *trial.Code {
	var notebook struct {
		Cells []struct {
			Source   []string
			Metadata struct{ Tags []string }
		}
	}
	_ = json.Unmarshal([]byte(text), &notebook) // export has just written it
	var cells []schemas.Cell
	for i, each := range notebook.Cells {
		cell := schemas.Cell{Number: i + 1, Source: strings.Join(each.Source, ""), Outcome: schemas.CellOK}
		if len(each.Metadata.Tags) > 0 {
			cell.Outcome = schemas.CellFailed
		}
		cells = append(cells, cell)
	}
	code := codeWithPackagesOnly(d, schemas.Source{Kind: schemas.SourceNotebook, EventLoop: d.Source.EventLoop}, cells)
	code.Kernel = d.Kernel
	return code
}
