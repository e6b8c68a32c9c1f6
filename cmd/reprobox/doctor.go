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
		Description: `Looks at Pythons, uv, the package index, isolation, GPUs, ssh and Slurm. It builds a small environment
and runs it in the isolation, and there also a kernel on any GPU. Exits 1 if it cannot replay a stranger's bundle.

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
