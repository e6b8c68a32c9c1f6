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
		Usage: "install the %reprobox magic in a Python environment",
		Description: `Use this if reprobox was not installed with pip in that environment. The magic will run this executable.

  reprobox install-extension --python .venv/bin/python
  reprobox install-extension --autoload`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "python", Usage: "install for the interpreter `EXE` (default: the python on PATH)"},
			boolFlag("autoload", "load the extension in all your kernels, without %load_ext"),
			boolFlag("no-autoload", "undo --autoload"),
		},
		Action: func(c *cli.Context) error {
			if _, err := arguments(c, 0); err != nil {
				return err
			}
			options := setup.Options{Python: c.String("python")}
			switch {
			case c.Bool("autoload") && c.Bool("no-autoload"):
				return errors.New("--autoload and --no-autoload cannot be used together")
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
