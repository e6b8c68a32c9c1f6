package main

import (
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/doctor"
	"github.com/reprobox/reprobox/internal/present/report"
)

func doctorCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "check that this machine can replay bundles, and show how to fix it if not",
		Description: `Checks Python, uv, the package index, the sandbox, GPUs, ssh and Slurm. It builds a small environment and
runs it in the sandbox, on the GPU too if there is one. Exits 1 if untrusted bundles cannot be replayed here.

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
