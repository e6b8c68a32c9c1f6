package main

import (
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/compare"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

func diffCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "diff",
		Usage:     "show what differs between two environments",
		ArgsUsage: "BUNDLE | A B",
		Description: `A and B can each be a bundle, a lock file, a requirements file, a tagged container image, a file with the output
of pip list, conda list or show_versions(), git:REVISION for the project's lock file at that revision,
or "here" for this machine. Given one bundle, it shows what changed since the code last worked.

  reprobox diff bug.reprobox.tar.gz
  reprobox diff bug.reprobox.tar.gz here
  reprobox diff requirements.txt bug.reprobox.tar.gz
  reprobox diff git:HEAD~1 uv.lock
  reprobox diff tensorflow/tensorflow:2.11.1-gpu tensorflow/tensorflow:2.13.0-gpu`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "python", Usage: "use the environment of the interpreter `EXE` for \"here\" (default: the python on PATH)"}},
		Action: func(c *cli.Context) error {
			args := positional(c)
			if len(args) == 1 {
				args = []string{compare.Last, args[0]}
			} else if _, err := arguments(c, 2); err != nil {
				return err
			}
			result, err := s.environments(c).Diff(c.Context, args[0], args[1])
			if err != nil {
				return err
			}
			return s.show(c, result, report.Diff(result))
		},
	}
}

// goodEnvironment reads --good-env for a bundle.
func (s streams) goodEnvironment(c *cli.Context, failing schemas.Description) (*schemas.LastGood, error) {
	return s.environments(c).Read(c.Context, c.String("good-env"), freeze.CounterpartOf(failing), failing.LastGood)
}

func (s streams) environments(c *cli.Context) compare.Reader {
	return compare.Reader{Open: s.opener(c), Python: c.String("python"), Progress: s.say}
}
