package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/extension"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

func installCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:  "install-extension",
		Usage: "put the %reprobox magic into a Python environment",
		Description: `For a binary that did not come from pip. The magic will call this very binary.

  reprobox install-extension --python .venv/bin/python
  reprobox install-extension --autoload`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "python", Usage: "install for the interpreter `EXE` (default: the python on PATH)"},
			switchFlag("autoload", "start the journal in every kernel of yours, with no %load_ext"),
			switchFlag("no-autoload", "undo --autoload"),
		},
		Action: func(c *cli.Context) error {
			result, err := install(c)
			if err != nil {
				return err
			}
			page := report.Page{Title: "The extension is installed for " + result.Python, Lead: []string{"in " + result.Package}}
			page.Footer = "In a notebook, run %load_ext reprobox, and %reprobox after a failure."
			if result.Autoload != "" {
				page.Footer = "New kernels start the journal by themselves, through " + result.Autoload + ". After a failure, run %reprobox."
			}
			return s.show(c, result, page)
		},
	}
}

func install(c *cli.Context) (result schemas.Installation, err error) {
	if _, err := arguments(c, 0); err != nil {
		return result, err
	}
	if c.Bool("autoload") && c.Bool("no-autoload") {
		return result, errors.New("give --autoload or --no-autoload, not both")
	}
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return result, err
	}
	python, err := manager.FindPython(c.Context, c.String("python"))
	if err != nil {
		return result, err
	}
	result.Python = python.Executable
	switch result.Package, err = extension.Install(python); {
	case err != nil:
	case c.Bool("autoload"):
		result.Autoload, err = extension.Autoload()
	case c.Bool("no-autoload"):
		err = extension.NoAutoload()
	}
	return result, err
}
