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
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

// This file gives a magic's command the kernel's last failure.

var errNoJournal = errors.New("this kernel has no journal, so name a bundle")

// impliedArguments returns what a command in a cell is given unasked: the kernel's Python, and its last failure.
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
	if !lacksBundle(c) {
		return implied, nil
	}
	file, err := s.lastBundle(c)
	return append(implied, file), err
}

// lacksBundle reports whether a command's first argument is a bundle, and that one alone is missing.
func lacksBundle(c *cli.Context) bool {
	form, _, _ := strings.Cut(c.Command.ArgsUsage, "|")
	wanted, given := strings.Fields(form), words(c)
	takesBundle := strings.HasPrefix(form, "BUNDLE") || strings.HasPrefix(form, "SOURCE")
	return takesBundle && len(given) == len(wanted)-1 && !slices.ContainsFunc(given, exists)
}

// lastBundle returns the bundle of the last failure, which it makes if there is none.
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
		// Whoever sends a bundle away must first see what it holds.
		if sends := len(words(c)) > 0 || c.Bool("comment"); sends && !c.Bool("json") {
			if err := s.cell.card(report.Captured(captured, typedPath(captured.Path), s.again(bundling, captured.Source)), nil); err != nil {
				return "", err
			}
		}
	}
	s.cell.about = last.Summary + ", bundled as " + typedPath(last.Bundle)
	return typedPath(last.Bundle), c.Err()
}

// captureKernel bundles a failure of the magic's notebook. The hint says what an interrupt does.
func (s streams) captureKernel(c *cli.Context, hint string) (*schemas.Captured, error) {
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
	// With no sandbox, there is a check only on request.
	if options.Check == nil || runtime.GOOS != "linux" && !c.Bool("check") {
		hint = ""
	}
	progress := s.progressWith(hint)
	progress.doing("Making the bundle")
	// An interrupt skips the check, whenever it comes, and the bundle is written all the same.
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
