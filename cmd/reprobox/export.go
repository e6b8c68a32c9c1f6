package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/present/export"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/source"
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
			&cli.StringFlag{Name: "format", Value: "markdown", Usage: "write `FORMAT`: markdown, html, script, ipynb, pytest or requirements"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE` (default: standard output)"},
			formFlag(),
		},
		Action: func(c *cli.Context) error {
			b, err := s.openBundle(c)
			if err != nil {
				return err
			}
			defer b.Close()
			result := schemas.Export{Format: c.String("format"), Path: c.String("output")}
			text, err := exported(c, b)
			if err == nil && result.Path != "" {
				err = atomicfile.WriteBytes(result.Path, 0o644, []byte(text))
			} else {
				result.Text = text
			}
			if err != nil {
				return err
			} else if c.Bool("json") {
				return s.json(result)
			}
			if file, ok := s.out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
				result.Text = report.Clean(result.Text)
			}
			_, err = io.WriteString(s.out, result.Text)
			return err
		},
	}
}

func exported(c *cli.Context, b *source.Source) (string, error) {
	format := c.String("format")
	if c.IsSet("form") && format != "markdown" && format != "html" {
		return "", errors.New("--form lays out a report, so it goes with --format markdown or html")
	}
	switch format {
	case "markdown", "html":
		address := b.Address
		if b.Kind == source.File {
			address = filepath.Base(address)
		}
		document, err := report.Whole(subject(b.Bundle, address), c.String("form"))
		if err != nil || format == "markdown" {
			return document.Markup(format, 0), err
		}
		return document.HTML()
	case "script":
		return export.Script(b.Bundle)
	case "ipynb":
		return export.Notebook(b.Bundle)
	case "pytest":
		return export.Pytest(b.Bundle)
	case "requirements":
		return export.Requirements(b.Description), nil
	}
	return "", fmt.Errorf("--format %s is none of markdown, html, script, ipynb, pytest and requirements", format)
}

func formFlag() cli.Flag {
	return &cli.StringFlag{Name: "form", Usage: "lay the report out as the bug form of `PROJECT`: tensorflow, pytorch or jax"}
}
