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
		Description: `A and B are bundles, lock files, requirements files, the output of pip list, conda list or show_versions(),
git:REVISION for the project's lock file at that revision, container images with their tags, or here for this machine.
With one bundle, it shows what has changed since its notebook last ran.

  reprobox diff bug.reprobox.tar.gz
  reprobox diff bug.reprobox.tar.gz here
  reprobox diff requirements.txt bug.reprobox.tar.gz
  reprobox diff git:HEAD~1 uv.lock
  reprobox diff tensorflow/tensorflow:2.11.1-gpu tensorflow/tensorflow:2.13.0-gpu`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "python", Usage: "take the environment of `EXE` for here (default: the python on PATH)"}},
		Action: func(c *cli.Context) error {
			args := words(c)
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
