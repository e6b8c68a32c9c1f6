package main

import (
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/render"
	"github.com/reprobox/reprobox/internal/present/report"
)

func inspectCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "inspect",
		Usage:     "show what failed, where, on what, and all that a bundle holds",
		ArgsUsage: "BUNDLE",
		Description: `Checks the bundle and runs none of it. The code shown is the code that replay runs.
After the summary comes every other string in the bundle: whole logs, modules and short text files.

  reprobox inspect bug.reprobox.tar.gz
  reprobox inspect bug.reprobox.tar.gz --summary
  reprobox inspect bug.reprobox.tar.gz --json | jq .packages`,
		Flags: []cli.Flag{boolFlag("summary", "stop after the summary")},
		Action: func(c *cli.Context) error {
			b, err := s.openBundle(c)
			if err != nil {
				return err
			}
			defer b.Close()
			if c.Bool("summary") {
				return s.show(c, b.Inspection, report.Inspection(b.Inspection))
			}
			if b.Texts, err = render.Texts(b.Bundle); err != nil {
				return err
			}
			return s.show(c, b.Inspection, report.WholeInspection(b.Inspection))
		},
	}
}
