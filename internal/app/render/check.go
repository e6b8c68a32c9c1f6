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
	"github.com/reprobox/reprobox/internal/evidence/results"
	"github.com/reprobox/reprobox/internal/present/export"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/strategy/shrink"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file makes the simplest export that is seen to show the failure.

const (
	// Code that took its reporter longer than longCode is run only with --timeout.
	longCode = 5 * time.Minute
	// simplifyLimit ends the search for simpler code.
	simplifyLimit = 2 * time.Minute
)

// Checking says how an export is run.
type Checking struct {
	// Skip has nothing run.
	Skip bool
	Spec trial.Spec
	// Step, if it is set, is told of each as it begins.
	Step func(string)
}

func (c Checking) say(step string) {
	if c.Step != nil {
		c.Step(step)
	}
}

// exported is an export, and the code that it was made from. That has no files.
type exported struct {
	export.File
	contents bundle.Contents
	check    *schemas.Check
	// caveat is what the check leaves open, or "".
	caveat string
}

func exportCode(ctx context.Context, b *bundle.Bundle, kind codeFormat, checking Checking) (*exported, error) {
	dir, err := os.MkdirTemp("", "reprobox-export-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	contents, err := b.Unpack(dir)
	if err != nil {
		return nil, err
	}
	// This also finds what makes an export impossible, before anything has run.
	file, err := kind.write(ctx, contents, export.Plain)
	if err != nil {
		return nil, err
	}
	unchecked := func(why string) *exported {
		return &exported{File: file, contents: contents, check: notRun(kind, why)}
	}
	switch seconds := trial.CodeOf(&b.Inspection).Seconds(); {
	case checking.Skip:
		return unchecked("--no-check was given."), nil
	case seconds > longCode.Seconds() && checking.Spec.Limits.Timeout == 0:
		return unchecked(fmt.Sprintf("its code took the reporter %.0f minutes. --timeout allows that.", seconds/60)), nil
	case kind.name == "notebook" && b.Failure.Kind == schemas.Hang:
		return unchecked("it would not end."), nil
	}
	if err := checking.Spec.Validate(); err != nil {
		return nil, err
	}
	made, err := exportChecked(ctx, b, contents, kind, checking)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if missed, is := errors.AsType[*shrink.NotReproducedError](err); is {
		return unchecked("the bundle itself does not show its failure here. " + reasonOf(missed.Run)), nil
	} else if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return unchecked(redact.Here().Text(first)), nil
	}
	return made, nil
}

func exportChecked(ctx context.Context, b *bundle.Bundle, contents bundle.Contents, kind codeFormat, checking Checking) (*exported, error) {
	options := shrink.Options{Base: checking.Spec, Limit: simplifyLimit, Known: results.GoodSideOf(results.Bisection(b.Inspection)), Progress: func(schemas.Extent) {}}
	machines, err := shrink.Machines(ctx, b, &options)
	if err != nil {
		return nil, err
	}
	defer machines.Close()
	checking.say("finding what the failure needs")
	simple, err := shrink.Simplify(ctx, machines, b, contents, options)
	if err != nil {
		return nil, err
	}
	checking.say("running the " + kind.name)
	var made *exported
	tried := map[string]bool{}
	for _, style := range []export.Style{export.Plain, export.Apart, export.Exact} {
		file, err := kind.write(ctx, simple.Contents, style)
		if err != nil {
			return nil, err
		} else if tried[file.Text] {
			continue
		}
		tried[file.Text] = true
		if kind.name == "test" && simple.Description.Symptom.Compares() {
			return &exported{File: file, contents: simple.Contents, check: notRun(kind, "it installs the reporter's packages itself, to compare with.")}, nil
		}
		spec := simple.Failing
		spec.Code, spec.NoRepairs = kind.program(simple.Description, file.Text), true
		spec.Environment.With = append(slices.Clone(spec.Environment.With), trial.ParseChanges(file.Extra...)...)
		run, err := machines.Run(ctx, spec, trial.Progress{})
		if err != nil {
			return nil, err
		}
		// Of those that miss the failure, the plain one is the easier to put right.
		if check := judge(&simple.Description, kind.name, file.Text, run); made == nil || check.Verdict == schemas.Reproduced {
			made = &exported{File: file, contents: simple.Contents, check: check}
		}
		if made.check.Verdict == schemas.Reproduced {
			break
		}
	}
	if simple.IsBareCall {
		made.caveat = "It is the failing library call alone, and may fail on every release. After a bisection, export keeps it passing on a good one. "
	}
	if with := checking.Spec.Environment.With; len(with) > 0 {
		made.caveat += "The check had " + redact.Here().Text(strings.Join(trial.Texts(with), ", ")) + ", which the " + kind.name + " does not ask for."
	}
	made.caveat = strings.TrimSpace(made.caveat)
	made.check.Reason = strings.TrimSpace(made.check.Reason + " " + made.caveat)
	return made, nil
}

func notRun(kind codeFormat, why string) *schemas.Check {
	return &schemas.Check{Reason: fmt.Sprintf("The %s was not run: %s", kind.name, why)}
}

// reasonOf leaves out the words of a run that could reach what is private, since a report may be posted.
func reasonOf(run *schemas.Replay) string {
	if run.PrivateInputs != nil {
		return "Its verdict is " + string(run.Verdict) + ", and `reprobox replay` says why."
	}
	return redact.Here().Text(run.Reason)
}

// codeFormat is an export that can be run.
type codeFormat struct {
	name          string
	takesComments bool
	write         func(context.Context, bundle.Contents, export.Style) (export.File, error)
	// program returns code that runs the export's text, and has nothing else of the bundle's but its packages.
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
	// The reporter's environment need not have pytest, so its two fixtures are imitated.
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

func bare(d schemas.Description, source schemas.Source, cells []schemas.Cell) *trial.Code {
	failure := schemas.Failure{Kind: schemas.Exception, Type: d.Failure.Type, Message: d.Failure.Message, Cell: len(cells), Logged: d.Failure.Logged}
	if failure.Logged { // the run is ended once it has logged that
		failure.Frames = slices.DeleteFunc(slices.Clone(d.Failure.Frames), trial.IsUsers)
	}
	return &trial.Code{Cells: cells, Description: schemas.Description{
		Source: source, WorkDir: "/export", Failure: failure, Packages: d.Packages, Conda: d.Conda, Conflicts: d.Conflicts,
		Fingerprint: d.Fingerprint, Hub: d.Hub, Downloads: d.Downloads, Created: d.Created,
	}}
}

func runningFile(d schemas.Description, text, cell string) *trial.Code {
	code := bare(d, schemas.Source{Kind: schemas.SourceCommand}, []schemas.Cell{{Number: 1, Source: cell, Code: cell, Outcome: schemas.CellFailed}})
	code.Files, code.Modules = []schemas.File{{Path: exportName, Kind: schemas.ModuleFile}}, map[string][]byte{exportName: []byte(text)}
	return code
}

func runningTest(d schemas.Description, text string) *trial.Code {
	if export.RanUnderPytest(d) && !export.RunsScriptApart(text) {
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
	code := bare(d, schemas.Source{Kind: schemas.SourceNotebook, EventLoop: d.Source.EventLoop}, cells)
	code.Kernel = d.Kernel
	return code
}
