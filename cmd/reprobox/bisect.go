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
		Usage:     "find the package, the release and the commit that brought the failure",
		ArgsUsage: "BUNDLE",
		Description: `Replays the bundle on releases from your package index. With no flags it picks the suspects and finds
the bounds. A short version, such as 2.11, means the newest release of that series, or the captured one
if it is in it. After an interruption, the same command resumes.
Exits 0 if it finds the release, and 1 for any other outcome.

  reprobox bisect bug.reprobox.tar.gz
  reprobox bisect bug.reprobox.tar.gz --package tensorflow-cpu --good 2.11 --bad 2.13
  reprobox bisect bug.reprobox.tar.gz --repo ../keras
  reprobox bisect bug.reprobox.tar.gz --find-fix
  reprobox bisect bug.reprobox.tar.gz --good-env last
  reprobox bisect bug.reprobox.tar.gz --images tensorflow/tensorflow:2.11.1-gpu,tensorflow/tensorflow:2.13.0-gpu`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "package", Usage: "bisect the package `NAME`, or python, cudnn or cuda"},
			&cli.StringFlag{Name: "good", Usage: "a `VERSION` on which the code works; above --bad, it finds the fix"},
			&cli.StringFlag{Name: "bad", Usage: "a `VERSION` on which it fails (default: the captured one)"},
			boolFlag("find-fix", "find the first newer release that passes"),
			boolFlag("pre", "try release candidates and nightlies too"),
			listFlag("versions", "try only the versions or wheels in `LIST`, with commas between"),
			&cli.StringFlag{Name: "good-env", Usage: "start from `REF`: a lock file, freeze, version report, bundle or image, git:REVISION, or last for the bundle's last good environment"},
			listFlag("images", "find the first that fails of the container images in `LIST`, oldest first, with commas between"),
			repoFlag(),
			&cli.StringFlag{Name: "budget", Usage: "stop after `TIME`, such as 10m, and say what is known by then"},
			jobsFlag("1; 3 on Slurm; up to 4 short, isolated ones"),
			&cli.IntFlag{Name: "confirm", Usage: "run both sides of the boundary `N` more times", DefaultText: "enough for 99.9% confidence"},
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
			s.agreeOnDownloads(c, b.Bundle, &options.Replay)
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
			page := report.Bisection(result, report.Command(append([]string{"reprobox", "bisect", words(c)[0]}, given...)...))
			page = page.WithPins(install.OfReporter(b.Description, s.inNotebook()).Commands(result.Pins, ""))
			if err := errors.Join(s.show(c, result, page), s.publish(c, b, nil, result)); err != nil || result.Outcome == schemas.Found {
				return err
			}
			return exitNo
		},
	}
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
		return options, errors.New("--versions needs at least two, such as 2.11.1,2.12.0,2.13.0")
	}
	if c.IsSet("images") {
		options.Images = append([]string{}, strings.Fields(strings.ReplaceAll(strings.Join(c.StringSlice("images"), " "), ",", " "))...)
	}
	if err == nil {
		options.Budget, err = duration(c, "budget")
	}
	return options, err
}

// follow has a bisection report its course.
func (p *progress) follow(c *cli.Context, options *bisect.Options) {
	options.Replay.Progress, options.Replay.Output = p.doing, p.output(c)
	options.Planned = func(estimate string) { p.keep(report.OneLine(estimate)) }
	options.Likely = options.Planned
	options.Started = func(name, version string, left int) {
		p.about(report.OneLine(fmt.Sprintf("%s %s (about %d more after it)", name, version, left)))
	}
	options.Finished = func(trial schemas.Trial) { p.keep(report.Trial(trial)) }
}

func deviceFlag() cli.Flag {
	return &cli.StringFlag{Name: "device", Usage: "run on `DEVICE`: cpu with the GPUs hidden, or gpu and nothing else"}
}

func repoFlag() cli.Flag {
	return &cli.StringFlag{Name: "repo", Usage: "go on to the commit, in the git repository at `PATH|URL`"}
}

func jobsFlag(usual string) cli.Flag {
	return &cli.IntFlag{Name: "jobs", Usage: "run `N` trials at once", DefaultText: usual}
}

func targetFlag() cli.Flag {
	return &cli.StringFlag{Name: "on", Usage: "run the trials on `TARGET`: docker://IMAGE, podman://IMAGE, ssh://[USER@]HOST[:PORT] or slurm://[PARTITION][?gres=gpu:1]"}
}
