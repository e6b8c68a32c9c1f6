package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/setup"
	"github.com/reprobox/reprobox/internal/present/report"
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
			boolFlag("autoload", "start the journal in every kernel of yours, with no %load_ext"),
			boolFlag("no-autoload", "undo --autoload"),
		},
		Action: func(c *cli.Context) error {
			if _, err := arguments(c, 0); err != nil {
				return err
			}
			options := setup.Options{Python: c.String("python")}
			switch {
			case c.Bool("autoload") && c.Bool("no-autoload"):
				return errors.New("give --autoload or --no-autoload, not both")
			case c.Bool("autoload"):
				options.Autoload = setup.AddAutoload
			case c.Bool("no-autoload"):
				options.Autoload = setup.RemoveAutoload
			}
			result, err := setup.Install(c.Context, options)
			if err != nil {
				return err
			}
			return s.show(c, result, report.Installation(result))
		},
	}
}
