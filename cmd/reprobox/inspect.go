package main

import (
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/render"
	"github.com/reprobox/reprobox/internal/present/report"
)

func inspectCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "inspect",
		Usage:     "show the failure and everything else that a bundle contains",
		ArgsUsage: "BUNDLE",
		Description: `Verifies the bundle and runs none of its code. The code shown is exactly what replay runs.
The summary is followed by all other text in the bundle: full logs, modules and short text files.

  reprobox inspect bug.reprobox.tar.gz
  reprobox inspect bug.reprobox.tar.gz --summary
  reprobox inspect bug.reprobox.tar.gz --json | jq .packages`,
		Flags: []cli.Flag{boolFlag("summary", "show only the summary")},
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
