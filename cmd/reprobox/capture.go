package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/capture"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/replay"
	"github.com/reprobox/reprobox/schemas"
)

func captureCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "capture",
		Usage:     "run a notebook, a script or a command, and bundle its failure",
		ArgsUsage: "NOTEBOOK.ipynb | FILE.py | -- COMMAND... | --last",
		Description: `A notebook or a "# %%" file runs from its own folder, top to bottom, up to its first failure.
The %reprobox magic takes the same flags. Exits 0 with a bundle, and 1 if nothing failed.

  reprobox capture analysis.ipynb --include data/plots.csv
  reprobox capture --timeout 10m -- python train.py --epochs 2
  reprobox capture --last`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the bundle to `FILE` (default: NAME.reprobox.tar.gz)"},
			listFlag("include", "put the file or folder `PATH` in the bundle"),
			listFlag("keep", "put the real value of the variable `NAME` in the bundle, as npy, Arrow or JSON"),
			switchFlag("mask-data", "hide the strings of your data that the failure's message or a log quotes"),
			switchFlag("check", "replay the bundle before writing it (default: if the cells took under a minute and can be isolated)"),
			switchFlag("no-check", "do not replay it"),
			listFlag("log", "add the end of another log `FILE`, such as the Jupyter server's"),
			switchFlag("outputs", "add what the cells printed and displayed, which may hold your data"),
			switchFlag("last", "bundle the kernel that died last"),
			sshKeyFlag(),
			&cli.StringFlag{Name: "python", Usage: "run the code with `EXE` (default: the python on PATH)"},
			&cli.StringFlag{Name: "timeout", Usage: "take a run longer than `TIME`, such as 90s, for a hang"},
			// The Python package's way in.
			&cli.StringFlag{Name: "journal", Hidden: true},
			&cli.BoolFlag{Name: "display", Hidden: true},
			&cli.StringFlag{Name: "attach", Usage: "post the bundle on `ISSUE_URL`, after showing what goes and asking"},
		}, attachFlags(), postFlags()),
		Action: func(c *cli.Context) error {
			captured, err := runCapture(c, s)
			if errors.Is(err, capture.ErrNoFailure) {
				s.say(report.Clean(err.Error()))
				if c.Bool("json") {
					return errors.Join(s.json(schemas.Capture{}), exitNo)
				}
				return exitNo
			} else if err != nil {
				return err
			}
			return s.showCaptured(c, captured)
		},
	}
}

// showCaptured shows a bundle that has just been written, and attaches it if asked. A post that fails leaves it as it is.
func (s streams) showCaptured(c *cli.Context, captured *schemas.Captured) error {
	name := typedPath(captured.Path)
	page := report.Captured(captured, name, again(c, captured.Source))
	// A notebook does its own asking, so there the post is only planned.
	inNotebook := c.Bool("display") && !c.Bool("json")
	attach := func() (*schemas.Post, error) {
		if !c.IsSet("attach") {
			return nil, nil
		}
		b, err := bundle.Open(captured.Path)
		if err != nil {
			return nil, err
		}
		defer b.Close()
		post, err := s.attach(c, b, name, c.String("attach"), c.Bool("dry-run") || inNotebook && !c.Bool("yes"))
		if err != nil {
			return nil, err
		}
		return &post, nil
	}
	if c.Bool("json") {
		post, err := attach()
		return errors.Join(s.json(schemas.Capture{Written: true, Captured: captured, Post: post}), err)
	} else if !inNotebook {
		shown := s.show(c, nil, page)
		post, err := attach()
		if post != nil {
			err = s.show(c, nil, report.Post(*post))
		}
		return errors.Join(shown, err)
	}
	html, err := report.CapturedHTML(page, captured, name)
	if err != nil {
		return err
	}
	display := schemas.Display{Text: report.Clean(page.Text()), HTML: html, Path: captured.Path}
	if post, err := attach(); err != nil {
		display.After = report.Clean("reprobox: " + err.Error() + "\n")
	} else if post != nil {
		if display.After = report.Clean(report.Post(*post).Text()); post.Status == "planned" && !c.Bool("dry-run") {
			display.Confirm = []string{"attach", name, c.String("attach"), "--yes", fmt.Sprint("--new=", c.Bool("new"))}
			for _, flag := range []string{"title", "form", "registry"} {
				if c.IsSet(flag) {
					display.Confirm = append(display.Confirm, "--"+flag, c.String(flag))
				}
			}
		}
	}
	return json.NewEncoder(s.out).Encode(display)
}

func runCapture(c *cli.Context, s streams) (*schemas.Captured, error) {
	limit, err := duration(c, "timeout")
	if err != nil {
		return nil, err
	}
	options := capture.Options{
		Output: c.String("output"), Include: c.StringSlice("include"), Logs: c.StringSlice("log"), Outputs: c.Bool("outputs"),
		SSHKey: c.String("ssh-key"), Keep: c.StringSlice("keep"), MaskData: c.Bool("mask-data"), Python: c.String("python"), Timeout: limit, Stdout: s.err, Stderr: s.err,
	}
	if c.Bool("check") && c.Bool("no-check") {
		return nil, errors.New("give --check or --no-check, not both")
	} else if !c.Bool("no-check") {
		options.Check = func(ctx context.Context, b *bundle.Bundle, python string) (*schemas.Replay, error) {
			return replay.Check(ctx, b, python, c.Bool("check"))
		}
	}
	args := c.Args().Slice()
	switch {
	case c.IsSet("journal") || c.Bool("last"):
		if len(args) > 0 {
			return nil, errors.New("a kernel's failure is bundled with flags only; did you mean -o " + args[0] + "?")
		}
		if c.Bool("last") {
			return capture.Last(c.Context, options)
		}
		return capture.Journal(c.Context, c.String("journal"), options)
	case slices.Index(args, "--") == 0:
		if options.Stdin = s.in; !c.Bool("json") {
			options.Stdout = s.out
		}
		return capture.Command(c.Context, args[1:], options)
	case len(args) > 1:
		return nil, errors.New("capture takes one file; to capture a command with its arguments, put -- before it")
	}
	if _, err := arguments(c, 1); err != nil {
		return nil, err
	}
	return capture.File(c.Context, args[0], options)
}

// rememberCommand is what a kernel calls as it shuts down.
func rememberCommand() *cli.Command {
	return &cli.Command{Name: "remember", Hidden: true, Action: func(c *cli.Context) error {
		args, err := arguments(c, 1)
		if err != nil {
			return err
		}
		return capture.Remember(c.Context, args[0])
	}}
}

// again returns a function that spells this capture once more, with further flags.
func again(c *cli.Context, source schemas.Source) func(flags ...string) string {
	return func(flags ...string) string {
		if source.Kind == schemas.SourceBlock {
			return "reprobox.capture(), with the arguments for " + report.Command(flags...)
		}
		given := typedFlags(c, "journal", "display", "json")
		if c.Bool("display") {
			return "%reprobox " + report.Command(append(given, flags...)...)
		}
		return report.Command(slices.Concat([]string{"reprobox", "capture"}, given, flags, c.Args().Slice())...)
	}
}

// typedPath returns a path as one would type it from here.
func typedPath(path string) string {
	here, _ := os.Getwd()
	if rel, inside := dirs.Within(here, path); inside {
		return filepath.FromSlash(rel)
	}
	return path
}
