package main

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/triage"
	"github.com/reprobox/reprobox/internal/present/install"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/internal/strategy/shrink"
	"github.com/reprobox/reprobox/schemas"
)

func triageCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "triage",
		Usage:     "say whether a bundle reproduces, since when, and whether it is fixed",
		ArgsUsage: "BUNDLE",
		Description: `Replays it, tries the newest release, bisects to the release and with --repo to the commit, and shrinks it.
If the budget runs out, the same command goes on. With --comment it keeps one comment up to date.
Exits 0 with a report, whatever that says.

  reprobox triage bug.reprobox.tar.gz
  reprobox triage https://github.com/OWNER/REPOSITORY/issues/7 --repo . --budget 20m --comment`,
		Flags: slices.Concat([]cli.Flag{
			repoFlag(),
			&cli.StringFlag{Name: "budget", Usage: "stop after `TIME`, and say what is known by then (default: 30m)"},
			&cli.StringFlag{Name: "package", Usage: "bisect the package `NAME` alone"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the shrunk bundle to `FILE` (default: NAME-small.reprobox.tar.gz)"},
			targetFlag(), deviceFlag(), verboseFlag(),
		}, runFlags(), resultFlags()),
		Action: func(c *cli.Context) error {
			search, optionsErr := bisectOptions(c)
			key, keyErr := trust.OwnKey()
			if err := errors.Join(optionsErr, keyErr, outgoing.MayReplace(c.String("output"))); err != nil {
				return err
			}
			b, err := s.openToPublish(c)
			if err != nil {
				return err
			}
			defer b.Close()
			s.agreeOnDownloads(c, b.Bundle, &search.Replay)
			progress := s.progress()
			progress.follow(c, &search)
			result, err := triage.Run(c.Context, b.Bundle, triage.Options{
				Search: search.Request(),
				Shrinking: shrink.Options{
					Output: shrunkName(c, b), Key: key, Progress: func(now schemas.Extent) { progress.doing("down to " + report.Extent(now)) },
				},
				Step: func(name string) {
					progress.about(name)
					progress.keep(name + ".")
				},
			})
			progress.stop()
			if err != nil {
				return err
			}
			page := report.Triage(result).WithPins(install.OfReporter(b.Description, s.inNotebook()).Commands(result.Pins, ""))
			return errors.Join(s.show(c, result, page), s.showPost(triage.Publish(c.Context, b, result, s.resultOptions(c))))
		},
	}
}
