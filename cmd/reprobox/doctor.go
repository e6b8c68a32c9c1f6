package main

import (
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/doctor"
	"github.com/reprobox/reprobox/internal/present/report"
)

func doctorCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "say what this machine can do, and how to get what it lacks",
		Description: `Looks at Pythons, uv, the package index, isolation, GPUs, ssh and Slurm. If there is a GPU, it runs a
small kernel inside the isolation. Exits 1 if it cannot replay.

  reprobox doctor`,
		Action: func(c *cli.Context) error {
			if _, err := arguments(c, 0); err != nil {
				return err
			}
			result, err := doctor.Run(c.Context)
			if err == nil {
				err = s.show(c, result, report.Checkup(result))
			}
			if err != nil || result.Ready {
				return err
			}
			return exitNo
		},
	}
}
