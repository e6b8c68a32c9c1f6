package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bisect"
	"github.com/reprobox/reprobox/internal/present/install"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

func bisectCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "bisect",
		Usage:     "find the package, the release and the commit that introduced the failure",
		ArgsUsage: "BUNDLE",
		Description: `Replays the bundle on different releases from your package index, until it finds the first that fails.
Without flags, it works out which package to bisect and which releases to start from.
A short version such as 2.11 means the newest 2.11.x, or the reporter's version if that is a 2.11.x.
If it is interrupted, run the same command again to continue.
Exits 0 if it finds the release, and 1 for any other outcome.

  reprobox bisect bug.reprobox.tar.gz
  reprobox bisect bug.reprobox.tar.gz --package tensorflow-cpu --good 2.11 --bad 2.13
  reprobox bisect bug.reprobox.tar.gz --repo ../keras
  reprobox bisect bug.reprobox.tar.gz --find-fix
  reprobox bisect bug.reprobox.tar.gz --good-env last
  reprobox bisect bug.reprobox.tar.gz --images tensorflow/tensorflow:2.11.1-gpu,tensorflow/tensorflow:2.13.0-gpu`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "package", Usage: "bisect the package `NAME`, which may also be python, cudnn or cuda"},
			&cli.StringFlag{Name: "good", Usage: "a `VERSION` on which the code works; if it is newer than --bad, find the fix"},
			&cli.StringFlag{Name: "bad", Usage: "a `VERSION` on which the code fails (default: the reporter's version)"},
			boolFlag("find-fix", "find the first newer release that fixes the failure"),
			boolFlag("pre", "also test release candidates and nightly builds"),
			listFlag("versions", "test only the versions or wheels in the comma-separated `LIST`"),
			&cli.StringFlag{Name: "good-env", Usage: "start from the environment `REF`, in which the code worked: a lock file, a requirements file, a version report, a bundle, an image, git:REVISION, or \"last\" for the one recorded in the bundle"},
			listFlag("images", "find the first failing container image in the comma-separated `LIST`, which starts with the oldest"),
			repoFlag(),
			&cli.StringFlag{Name: "budget", Usage: "stop after `TIME`, such as 10m, and report the result so far"},
			jobsFlag("1, or 3 on Slurm, or up to 4 for short sandboxed trials"),
			&cli.IntFlag{Name: "confirm", Usage: "rerun the last good and the first bad release `N` more times", DefaultText: "enough for 99.9% confidence"},
			targetFlag(),
			deviceFlag(),
			verboseFlag(),
		}, runFlags(), resultFlags()),
		Action: func(c *cli.Context) error {
			options, err := bisectOptions(c)
			if err != nil {
				return err
			}
			b, err := s.openToPublish(c)
			if err != nil {
				return err
			}
			defer b.Close()
			if c.IsSet("good-env") {
				if options.GoodEnv, err = s.goodEnvironment(c, b.Description); err != nil {
					return fmt.Errorf("--good-env: %w", err)
				}
			}
			s.confirmDownloads(c, b.Bundle, &options.Replay)
			progress := s.progress()
			progress.follow(c, &options)
			result, err := bisect.Run(c.Context, b.Bundle, options)
			progress.stop()
			if err != nil {
				return err
			}
			given := typedFlags(c, resultFlagNames...)
			if result.Repeat != nil {
				given = append(slices.Clone(result.Repeat), typedFlags(c, append([]string{"package", "good", "bad", "find-fix"}, resultFlagNames...)...)...)
			}
			page := report.Bisection(result, report.Command(append([]string{"reprobox", "bisect", positional(c)[0]}, given...)...))
			page.Next = stepsAfterBisect(c, result)
			page = page.WithPins(install.OfReporter(b.Description, s.inNotebook()).Commands(result.Pins, ""))
			if err := errors.Join(s.show(c, result, page), s.publish(c, b, nil, result)); err != nil || result.Outcome == schemas.Found {
				return err
			}
			return exitNo
		},
	}
}

// stepsAfterBisect suggests how to narrow down a regression that was found.
func stepsAfterBisect(c *cli.Context, result *schemas.Bisection) []report.Step {
	if result.Outcome != schemas.Found {
		return nil
	}
	return []report.Step{{Purpose: "To get a minimal example", Command: followUp(c, "shrink")}}
}

func bisectOptions(c *cli.Context) (bisect.Options, error) {
	each, err := runOptions(c)
	each.On, each.Device = c.String("on"), c.String("device")
	options := bisect.Options{
		Package: c.String("package"), Good: c.String("good"), Bad: c.String("bad"), FindFix: c.Bool("find-fix"), Pre: c.Bool("pre"),
		Repo: c.String("repo"), Jobs: c.Int("jobs"), Confirm: c.Int("confirm"), Replay: each,
	}
	for _, text := range c.StringSlice("versions") {
		if _, err := os.Stat(text); err == nil {
			options.Versions = append(options.Versions, text)
			continue
		}
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			options.Versions = append(options.Versions, strings.TrimSpace(item))
		}
	}
	if c.IsSet("versions") && len(options.Versions) < 2 {
		return options, errors.New("--versions needs at least two versions, such as 2.11.1,2.12.0,2.13.0")
	}
	if c.IsSet("images") {
		options.Images = append([]string{}, strings.Fields(strings.ReplaceAll(strings.Join(c.StringSlice("images"), " "), ",", " "))...)
	}
	if err == nil {
		options.Budget, err = duration(c, "budget")
	}
	return options, err
}

// follow shows a bisection's progress.
func (p *progress) follow(c *cli.Context, options *bisect.Options) {
	options.Replay.Progress, options.Replay.Output = p.doing, p.output(c)
	options.Planned = func(estimate string) { p.keep(report.OneLine(estimate)) }
	options.Likely = options.Planned
	options.Started = func(name, version string, left int) {
		p.about(report.OneLine(fmt.Sprintf("%s %s (about %d trials left)", name, version, left)))
	}
	options.Finished = func(trial schemas.Trial) { p.keep(report.Trial(trial)) }
}

const (
	deviceUsage = "run on `DEVICE`: cpu (hides the GPUs) or gpu (requires a GPU)"
	targetUsage = "run on `TARGET`: local, docker://IMAGE, podman://IMAGE, ssh://[USER@]HOST[:PORT] or slurm://[PARTITION][?gres=gpu:1]"
)

func deviceFlag() cli.Flag {
	return &cli.StringFlag{Name: "device", Usage: deviceUsage}
}

func repoFlag() cli.Flag {
	return &cli.StringFlag{Name: "repo", Usage: "also find the commit, using the package's git repository at `PATH|URL`"}
}

func jobsFlag(usual string) cli.Flag {
	return &cli.IntFlag{Name: "jobs", Usage: "run `N` trials in parallel", DefaultText: usual}
}

func targetFlag() cli.Flag {
	return &cli.StringFlag{Name: "on", Usage: targetUsage}
}
