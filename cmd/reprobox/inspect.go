package main

import (
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/present/report"
)

func inspectCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "inspect",
		Usage:     "show what failed, where, on what, and all that a bundle holds",
		ArgsUsage: "BUNDLE",
		Description: `Checks the bundle and runs none of it. The code shown is the code that replay runs.

  reprobox inspect bug.reprobox.tar.gz
  reprobox inspect bug.reprobox.tar.gz --json | jq .packages`,
		Action: func(c *cli.Context) error {
			b, err := s.openBundle(c)
			if err != nil {
				return err
			}
			defer b.Close()
			return s.show(c, b.Inspection, report.Inspection(b.Inspection))
		},
	}
}
