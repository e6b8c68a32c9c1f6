package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/evidence/results"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/internal/strategy/shrink"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

func shrinkCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "shrink",
		Usage:     "reduce a bundle to a minimal example that fails in the same way",
		ArgsUsage: "BUNDLE",
		Description: `Removes statements, arguments, data, settings and packages, and replays after each change. A failure inside a library
is reduced to the failing call. If you ran bisect or triage first, the result must also pass on the last good release.
The result is a new bundle, signed by you, that refers to the original.
If it is interrupted or reaches the time limit, run the same command again to continue.

  reprobox shrink bug.reprobox.tar.gz -o small.reprobox.tar.gz
  reprobox shrink bug.reprobox.tar.gz --good pandas==1.5.3 --time-limit 30m
  reprobox shrink bug.reprobox.tar.gz --on ssh://gpu-box --jobs 4`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the new bundle to `FILE` (default: NAME-small.reprobox.tar.gz)"},
			listFlag("good", "require the result to pass with the requirement `REQ` (default: the last good release that bisect found)"),
			&cli.StringFlag{Name: "time-limit", Usage: "stop after `TIME`, and keep the smallest example so far (default: 10m)"},
			jobsFlag("1, or 3 on Slurm"),
			targetFlag(),
			boolFlag("here", hereUsage),
			sshKeyFlag(),
		}, runFlags()),
		Action: func(c *cli.Context) error {
			each, optionsErr := runOptions(c)
			each.On = c.String("on")
			limit, limitErr := duration(c, "time-limit")
			key, keyErr := trust.SigningKey(c.String("ssh-key"))
			_, folderErr := os.Stat(filepath.Dir(c.String("output")))
			if err := errors.Join(optionsErr, limitErr, keyErr, folderErr, outgoing.MayReplace(c.String("output"))); err != nil {
				return err
			}
			b, err := s.openBundle(c)
			if err != nil {
				return err
			}
			defer b.Close()
			s.confirmDownloads(c, b.Bundle, &each)
			progress := s.progress()
			progress.doing("replaying the original bundle")
			result, err := shrink.Run(c.Context, b.Bundle, shrink.Options{
				Output: shrunkName(c, b.FileName),
				Good:   trial.ParseChanges(c.StringSlice("good")...), Base: each.Spec(), Limit: limit, Jobs: c.Int("jobs"), Key: key,
				Known:    results.PassingEnvironmentOf(results.Bisection(b.Inspection)),
				Progress: func(now schemas.Extent) { progress.doing(fmt.Sprint("reduced to ", report.Extent(now))) },
			})
			progress.stop()
			if err != nil {
				return err
			}
			return s.show(c, result, report.Shrinking(result))
		},
	}
}

func shrunkName(c *cli.Context, fileName string) string {
	return cmp.Or(c.String("output"), strings.TrimSuffix(fileName, bundle.Suffix)+"-small"+bundle.Suffix)
}
