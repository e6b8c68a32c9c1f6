package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/pin"
	"github.com/reprobox/reprobox/internal/pinning"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

func pinCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "pin",
		Usage:     "find the package versions with which your code works again",
		ArgsUsage: "NOTEBOOK.ipynb | FILE.py | -- COMMAND...",
		Description: `Runs your code, finds the release behind its first failure, holds that package back, and goes on to the next
failure until none is left. It prints each cause, and the command that installs the pins.
The runs use your real files and packages, cannot change them, and have no network.
Exits 0 if the code works with the pins, and 1 otherwise.

  reprobox pin analysis.ipynb
  reprobox pin -o constraints.txt -- python train.py
  reprobox pin --good-env git:HEAD~1 --budget 20m -- uv run pytest`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the pins to the constraints file `FILE`"},
			&cli.StringFlag{Name: "good-env", Usage: "start from `REF`, in which the code worked: a lock file, freeze or git:REVISION (default: the lock file's last committed state)"},
			&cli.StringFlag{Name: "budget", Usage: "stop after `TIME`, and say what is known by then (default: 1h)"},
			&cli.StringFlag{Name: "run-for", Usage: "stop a long job, and count it as working, once it has run for `TIME` (default: 2m, or three times as long as it took to fail)"},
			&cli.StringFlag{Name: "python", Usage: "start from the environment of `EXE` (default: the command's, the active one, or the project's .venv)"},
			&cli.StringFlag{Name: "max-memory", Usage: "give a run `SIZE` of memory, such as 8GiB (default: 80% of what is free)"},
			listFlag("allow-download", "fetch what the code downloads from `HOST`, and keep the network closed"),
			boolFlag("allow-network", "let the code reach the network"),
			boolFlag("no-sandbox", "run the code in a copy of its folder, with no sandbox"),
			verboseFlag(),
			&cli.StringFlag{Name: "journal", Hidden: true},
		},
		Action: func(c *cli.Context) error {
			options, err := s.pinOptions(c)
			if err != nil {
				return err
			}
			progress := s.progress()
			options.Environments.Progress = progress.keep
			options.Search.Progress = trial.Progress{Step: progress.doing, Output: progress.output(c)}
			options.Search.Doing = func(what string) { progress.about(report.OneLine(what)) }
			options.Search.Learned = func(news string) { progress.keep(report.OneLine(news)) }
			result, err := pin.Run(c.Context, options)
			progress.stop()
			if result == nil {
				return err
			}
			if err := errors.Join(s.show(c, result, report.Pinning(result)), err); err != nil || result.Outcome == schemas.Works {
				return err
			}
			return exitNo
		},
	}
}

func (s streams) pinOptions(c *cli.Context) (pin.Options, error) {
	each, err := runOptions(c)
	budget, budgetErr := duration(c, "budget")
	runFor, runForErr := duration(c, "run-for")
	options := pin.Options{
		Journal: c.String("journal"), Python: c.String("python"), GoodEnv: c.String("good-env"), Environments: s.environments(c),
		Output: c.String("output"), InNotebook: s.inNotebook(), Limits: each.Spec().Limits, Search: pinning.Options{Budget: budget, RunFor: runFor},
	}
	switch args := c.Args().Slice(); {
	case slices.Index(args, "--") == 0:
		options.Command = append([]string{}, args[1:]...)
	case len(args) == 1:
		options.File = args[0]
	case len(args) > 1:
		return options, errors.New("pin takes one file; for a command with its arguments, put -- before it")
	case options.Journal == "":
		_, err = arguments(c, 1)
	}
	return options, cmp.Or(err, budgetErr, runForErr)
}
