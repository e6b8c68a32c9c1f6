package main

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/capture"
	"github.com/reprobox/reprobox/internal/app/notebook"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

// This file supplies the kernel's last failure to commands that are run through the magic.

var errNoJournal = hint.Add(errors.New("reprobox is not recording this kernel"), "pass the path of a bundle")

// impliedArguments returns the default arguments of a command in a cell: the kernel's Python and its last failure.
func (s streams) impliedArguments(c *cli.Context) (implied []string, err error) {
	kernel, name := s.cell.kernel, c.Command.Name
	if name == "pin" && c.NArg() == 0 {
		journal := kernel.LastFailure().Journal
		if err := s.prepareJournal(c, journal, nil); err != nil {
			return nil, err
		}
		implied = []string{"--journal", journal}
	}
	usesKernelsPython := slices.Contains([]string{"pin", "diff", "install-extension"}, name) || c.Bool("here") || name == "capture" && c.NArg() > 0
	if usesKernelsPython && !c.IsSet("python") {
		implied = append(implied, "--python", kernel.Python)
	}
	if !isMissingBundle(c) {
		return implied, nil
	}
	file, err := s.lastBundle(c)
	return append(implied, file), err
}

// isMissingBundle reports whether the command takes a bundle as its first argument, and only that argument was omitted.
func isMissingBundle(c *cli.Context) bool {
	form, _, _ := strings.Cut(c.Command.ArgsUsage, "|")
	wanted, given := strings.Fields(form), positional(c)
	takesBundle := strings.HasPrefix(form, "BUNDLE") || strings.HasPrefix(form, "SOURCE")
	return takesBundle && len(given) == len(wanted)-1 && !slices.ContainsFunc(given, exists)
}

// lastBundle returns the bundle of the last failure, and captures it first if necessary.
func (s streams) lastBundle(c *cli.Context) (string, error) {
	last := s.cell.kernel.LastFailure()
	if last.Bundle == "" {
		bundling, err := parse(c.Context, s.magicApp(), append([]string{"capture"}, last.Flags...))
		if err != nil {
			return "", err
		}
		captured, err := s.captureKernel(bundling, interruptStops)
		if err != nil {
			return "", err
		}
		last.Bundle, last.Summary = captured.Path, report.Summary(captured.Inspection)
		// The user must see what a bundle contains before it is sent anywhere.
		if sends := len(positional(c)) > 0 || c.Bool("comment"); sends && !c.Bool("json") {
			if err := s.cell.card(report.Captured(captured, typedPath(captured.Path), s.again(bundling, captured.Source)), nil); err != nil {
				return "", err
			}
		}
	}
	s.cell.about = last.Summary + ", bundled as " + typedPath(last.Bundle)
	return typedPath(last.Bundle), c.Err()
}

// captureKernel bundles a failure of the magic's notebook. interruptNote tells the user what an interrupt does.
func (s streams) captureKernel(c *cli.Context, interruptNote string) (*schemas.Captured, error) {
	options, err := s.captureOptions(c)
	if err != nil {
		return nil, err
	}
	symptom, _ := options.Symptom() // it has been checked with the options
	kernel := s.cell.kernel
	journal := kernel.Journal
	if c.Bool("last") {
		if journal = kernel.LastDead(); journal == "" {
			return capture.Last(c.Context, options)
		}
	} else if symptom == nil {
		journal = kernel.Newest()
	}
	if err := s.prepareJournal(c, journal, symptom); err != nil {
		return nil, err
	}
	// Without a sandbox, the check runs only with --check.
	if options.Check == nil || runtime.GOOS != "linux" && !c.Bool("check") {
		interruptNote = ""
	}
	progress := s.progressWith(interruptNote)
	progress.doing("Creating the bundle")
	// An interrupt only skips the check. The bundle is still written.
	captured, err := capture.Journal(context.WithoutCancel(c.Context), journal, options)
	progress.stop()
	if err != nil {
		return nil, err
	}
	s.cell.isLast = kernel.Remember(notebook.Failure{
		Journal: journal, Bundle: captured.Path, Summary: report.Summary(captured.Inspection),
		Flags: typedFlags(c, "output", "json", "attach", "new", "title", "form", "yes", "dry-run", "registry"),
	}, captured.Digest)
	return captured, nil
}

func (s streams) prepareJournal(c *cli.Context, journal string, symptom *schemas.Symptom) error {
	switch journal {
	case "":
		return errNoJournal
	case s.cell.kernel.Journal:
		return s.cell.prepare(schemas.Preparation{Symptom: symptom, Keep: c.StringSlice("keep"), Check: !c.Bool("no-check")})
	}
	return nil
}
