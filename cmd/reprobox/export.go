package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/app/render"
	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

func exportCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "export",
		Usage:     "turn a bundle into a report, a script, a notebook, a test or a freeze",
		ArgsUsage: "BUNDLE",
		Description: `None of these needs reprobox. The script, the notebook and the test are first run in the sandbox, to check that they
show the failure. When you run them yourself they have no sandbox. For the shortest code, export the result of shrink.

  reprobox export bug.reprobox.tar.gz --format script -o bug.py && uv run bug.py
  reprobox export bug.reprobox.tar.gz --format pytest -o test_bug.py
  reprobox export bug.reprobox.tar.gz --format markdown --form tensorflow`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "write `FORMAT`: markdown, html, script, ipynb, pytest or requirements (default: by the file's ending, or markdown)"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE` (default: standard output)"},
			formFlag(),
			boolFlag("no-check", "run nothing, and so keep every setting, stand-in and module"),
			targetFlag(),
			boolFlag("here", "check in the environment of --python as it is, and install nothing"),
		}, runFlags()),
		Action: func(c *cli.Context) error {
			if other, err := bundle.Open(c.String("output")); err == nil {
				other.Close()
				return fmt.Errorf("-o %s would overwrite a bundle; choose another name", c.String("output"))
			}
			b, err := s.openBundle(c)
			if err != nil {
				return err
			}
			defer b.Close()
			options := render.Options{Format: exportFormat(c), Form: c.String("form")}
			if c.IsSet("form") && !render.IsReport(options.Format) {
				return errors.New("--form lays out a report, so it goes with --format markdown or html")
			}
			each, err := runOptions(c)
			if err != nil {
				return err
			}
			each.On = c.String("on")
			progress := s.progress()
			options.Checking = render.Checking{Skip: c.Bool("no-check"), Spec: each.Spec(), Step: progress.doing}
			result, err := render.Bundle(c.Context, b, options)
			progress.stop()
			if err != nil {
				return err
			}
			return s.writeExport(c, result)
		},
	}
}

func exportFormat(c *cli.Context) string {
	byEnding := map[string]string{".html": "html", ".ipynb": "ipynb", ".py": "script"}
	return cmp.Or(c.String("format"), byEnding[filepath.Ext(c.String("output"))], "markdown")
}

func (s streams) writeExport(c *cli.Context, result schemas.Export) error {
	if result.Path = c.String("output"); result.Path != "" {
		if err := atomicfile.WriteBytes(result.Path, 0o644, []byte(result.Text)); err != nil {
			return err
		}
		result.Text = ""
	}
	if check := result.Check; check != nil && !c.Bool("no-check") {
		s.say(report.OneLine(check.Reason))
	}
	if c.Bool("json") {
		return s.json(result)
	}
	if isTerminal(s.out) || s.cell != nil {
		result.Text = report.Clean(result.Text)
	}
	_, err := io.WriteString(s.out, result.Text)
	return err
}

func formFlag() cli.Flag {
	return &cli.StringFlag{Name: "form", Usage: "lay the report out as the bug form of `PROJECT`: tensorflow, pytorch or jax"}
}
