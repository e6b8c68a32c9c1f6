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
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

func exportCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "export",
		Usage:     "turn a bundle into a report, a script, a notebook, a test or a requirements file",
		ArgsUsage: "BUNDLE",
		Description: `The exported files work without reprobox. A script, notebook or test is first run in the sandbox, to check that it
reproduces the failure. When you run it yourself, there is no sandbox. For the shortest code, run shrink first.

  reprobox export bug.reprobox.tar.gz --format script -o bug.py && uv run bug.py
  reprobox export bug.reprobox.tar.gz --format pytest -o test_bug.py
  reprobox export bug.reprobox.tar.gz --format markdown --form tensorflow`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "write `FORMAT`: markdown, html, script, ipynb, pytest or requirements (default: by the output file's extension, or markdown)"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE` (default: standard output)"},
			formFlag(),
			boolFlag("no-check", "do not run the export; it then keeps all settings, synthetic data and modules, needed or not"),
			targetFlag(),
			boolFlag("here", hereUsage),
		}, runFlags()),
		Action: func(c *cli.Context) error {
			if other, err := bundle.Open(c.String("output")); err == nil {
				other.Close()
				return hint.Add(fmt.Errorf("-o %s would overwrite a bundle", c.String("output")), "choose another name")
			}
			b, err := s.openBundle(c)
			if err != nil {
				return err
			}
			defer b.Close()
			options := render.Options{Format: exportFormat(c), Form: c.String("form")}
			if c.IsSet("form") && !render.IsReport(options.Format) {
				return errors.New("--form only applies to --format markdown or html")
			}
			each, err := runOptions(c)
			if err != nil {
				return err
			}
			each.On = c.String("on")
			progress := s.progress()
			options.CheckOptions = render.CheckOptions{Skip: c.Bool("no-check"), Spec: each.Spec(), Step: progress.doing}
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
	byExtension := map[string]string{".html": "html", ".ipynb": "ipynb", ".py": "script"}
	return cmp.Or(c.String("format"), byExtension[filepath.Ext(c.String("output"))], "markdown")
}

func (s streams) writeExport(c *cli.Context, result schemas.Export) error {
	if result.Path = c.String("output"); result.Path != "" {
		if err := atomicfile.WriteBytes(result.Path, 0o644, []byte(result.Text)); err != nil {
			return err
		}
		result.Text = ""
	}
	if check := result.Check; check != nil && !c.Bool("no-check") {
		s.say(report.Clean(check.Reason))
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
	return &cli.StringFlag{Name: "form", Usage: "use the headings of the bug report form of `PROJECT`: tensorflow, pytorch or jax"}
}
