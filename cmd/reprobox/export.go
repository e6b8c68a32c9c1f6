package main

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"

	"github.com/urfave/cli/v2"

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
		Description: `None of these needs reprobox. The script, the notebook and the test run with no isolation.

  reprobox export bug.reprobox.tar.gz --format script -o bug.py && uv run bug.py
  reprobox export bug.reprobox.tar.gz --format pytest -o test_bug.py
  reprobox export bug.reprobox.tar.gz --format markdown --form tensorflow`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "write `FORMAT`: markdown, html, script, ipynb, pytest or requirements (default: by the file's ending, or markdown)"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE` (default: standard output)"},
			formFlag(),
		},
		Action: func(c *cli.Context) error {
			b, err := s.openBundle(c)
			if err != nil {
				return err
			}
			defer b.Close()
			options := render.Options{Format: exportFormat(c), Form: c.String("form")}
			if c.IsSet("form") && !render.IsReport(options.Format) {
				return errors.New("--form lays out a report, so it goes with --format markdown or html")
			}
			text, err := render.Bundle(c.Context, b, options)
			if err != nil {
				return err
			}
			return s.writeExport(c, text)
		},
	}
}

func exportFormat(c *cli.Context) string {
	byEnding := map[string]string{".html": "html", ".ipynb": "ipynb", ".py": "script"}
	return cmp.Or(c.String("format"), byEnding[filepath.Ext(c.String("output"))], "markdown")
}

func (s streams) writeExport(c *cli.Context, text string) error {
	result := schemas.Export{Format: exportFormat(c), Path: c.String("output")}
	if result.Path == "" {
		result.Text = text
	} else if err := atomicfile.WriteBytes(result.Path, 0o644, []byte(text)); err != nil {
		return err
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
