package main

import (
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/compare"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

func diffCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "diff",
		Usage:     "show what differs between two environments",
		ArgsUsage: "BUNDLE | A B",
		Description: `A and B are bundles, files from pip freeze, pip list or conda list, container images with their tags,
or here for this machine. With one bundle, it shows what has changed since its notebook last ran.

  reprobox diff bug.reprobox.tar.gz
  reprobox diff bug.reprobox.tar.gz here
  reprobox diff requirements.txt bug.reprobox.tar.gz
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

// environment reads what a name stands for, and for a bundle also its last good one. last is what "last" means.
func (s streams) environment(c *cli.Context, name string, last *schemas.LastGood) (env, itsLast *schemas.LastGood, err error) {
	return s.environments(c).Read(c.Context, name, last)
}

func (s streams) environments(c *cli.Context) compare.Reader {
	return compare.Reader{Open: s.opener(c), Python: c.String("python"), Progress: s.say}
}
