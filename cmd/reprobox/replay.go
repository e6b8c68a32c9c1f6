package main

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bisect"
	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/strategy/matrix"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/runner/dispatch"
	"github.com/reprobox/reprobox/replay"
	"github.com/reprobox/reprobox/schemas"
)

func replayCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "replay",
		Usage:     "run a bundle's code again, and say whether it fails in the same way",
		ArgsUsage: "BUNDLE",
		Description: `Builds the reporter's environment from your package index, and runs the cells isolated, in a fresh
folder. Several --on, --device and --each give one table of all their combinations.
Exits 0 for passed, 1 for reproduced, and 125 for different or inconclusive.

  reprobox replay bug.reprobox.tar.gz
  reprobox replay bug.reprobox.tar.gz --with tensorflow-cpu==2.11.1
  reprobox replay bug.reprobox.tar.gz --with ../keras --pdb
  reprobox replay bug.reprobox.tar.gz --on local --on ssh://gpu-box --device cpu,gpu --record
  reprobox replay bug.reprobox.tar.gz --each numpy==1.23.5 --each latest
  git bisect run reprobox replay --here --git-bisect bug.reprobox.tar.gz`,
		Flags: slices.Concat(runFlags(), []cli.Flag{
			listFlag("on", "run on `TARGET`: local, docker://IMAGE, podman://IMAGE, ssh://[USER@]HOST[:PORT] or slurm://[PARTITION][?gres=gpu:1]"),
			listFlag("device", "run on `DEVICE`: cpu with the GPUs hidden, or gpu and nothing else"),
			listFlag("each", "add a run with the requirement `REQ`, or with latest, the newest release"),
			boolFlag("here", "use the environment of --python as it is, and install nothing"),
			boolFlag("pdb", "stop in Python's debugger at the failure"),
			boolFlag("shell", "open a shell in the prepared folder and environment"),
			verboseFlag(),
			boolFlag("git-bisect", "exit 128 on an error, which stops git bisect run and blames no commit"),
		}, resultFlags()),
		Action: func(c *cli.Context) error {
			options, err := runOptions(c)
			if err != nil {
				return err
			}
			visiting, err := isVisit(c)
			if err != nil {
				return err
			}
			go sandbox.Best() //nolint:errcheck // it probes while the bundle opens, and the run meets any error again
			b, err := s.openToPublish(c)
			if err != nil {
				return err
			}
			defer b.Close()
			s.agreeOnDownloads(c, b.Bundle, &options)
			if visiting {
				return s.visit(c, b.Bundle, options.Spec())
			}
			progress := s.progress()
			result, err := replayAll(c, b.Bundle, lab.Task{Spec: options.Spec(), Progress: trial.Progress{Step: progress.doing, Output: progress.output(c)}})
			progress.stop()
			if err != nil {
				return err
			}
			if err := errors.Join(s.show(c, result, report.Replay(result, b.Packages)), s.publish(c, b, result, nil)); err != nil {
				return err
			}
			return exitOf(result.Verdict)
		},
	}
}

// replayAll runs every combination of --on, --each and --device.
func replayAll(c *cli.Context, b *bundle.Bundle, base lab.Task) (*schemas.Replay, error) {
	tasks, err := matrix.Combine(base, matrix.Choices{
		On: c.StringSlice("on"), Devices: strings.Split(strings.Join(c.StringSlice("device"), ","), ","),
		Each: c.StringSlice("each"), Suspects: func() []string { return bisect.Suspects(b) },
	})
	if err != nil {
		return nil, err
	}
	runner, err := dispatch.New(b)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	if c.Bool("git-bisect") {
		return matrix.RunForAnyChange(c.Context, &b.Inspection, runner, tasks)
	}
	return matrix.Run(c.Context, &b.Inspection, runner, tasks)
}

func exitOf(verdict schemas.Verdict) error {
	switch verdict {
	case schemas.Passed:
		return nil
	case schemas.Reproduced:
		return exitNo
	}
	return exitCannotTell
}

// runFlags are those of every command that runs a bundle's code.
func runFlags() []cli.Flag {
	return []cli.Flag{
		listFlag("with", "use `REQ` in place of the captured version: a requirement, a wheel, a checkout's path or NAME @ git+URL@REF"),
		listFlag("env", "set the environment variable `NAME=VALUE`"),
		&cli.StringFlag{Name: "python", Usage: "run on the interpreter or version `EXE|X.Y` (default: the captured version)"},
		&cli.StringFlag{Name: "timeout", Usage: "give a run `TIME`, such as 90s (default: ten times the captured run, at least 10m)"},
		&cli.StringFlag{Name: "max-memory", Usage: "give a run `SIZE` of memory, such as 8GiB (default: 80% of what is free)"},
		&cli.StringFlag{Name: "max-output", Usage: "let a run print `SIZE` (default: 256MiB)"},
		&cli.StringFlag{Name: "installer", Usage: "build the environment with `NAME`, uv or conda (default: as the reporter's was built)"},
		&cli.StringFlag{Name: "cuda", Usage: "take CUDA and cuDNN as `SOURCE`: captured, built or host (default on a GPU: captured, and built for bisect)"},
		&cli.StringFlag{Name: "image", Usage: "run in the files of the container image `REF`, or of captured, the reporter's"},
		toleranceFlag(),
		boolFlag("allow-build", "build packages that have no wheel with the network open, and not isolated"),
		listFlag("allow-download", "fetch what the code downloads from `HOST`, and keep the network closed"),
		&cli.StringFlag{Name: "max-download", Usage: "fetch up to `SIZE` of models and data without asking (default: 2GB)"},
		boolFlag("allow-network", "let the code reach the network"),
		boolFlag("allow-private", "use your Hugging Face token and other logins for a bundle that you do not trust"),
		boolFlag("no-sandbox", "run the code with no isolation, whoever signed it"),
	}
}

func runOptions(c *cli.Context) (replay.Options, error) {
	limit, timeErr := duration(c, "timeout")
	memory, memoryErr := size("--max-memory", c.String("max-memory"))
	output, outputErr := size("--max-output", c.String("max-output"))
	download, downloadErr := size("--max-download", c.String("max-download"))
	return replay.Options{
		With: c.StringSlice("with"), Env: c.StringSlice("env"), Python: c.String("python"), Here: c.Bool("here"), Installer: c.String("installer"),
		CUDA: c.String("cuda"), Image: c.String("image"), Tolerance: c.Float64("tolerance"),
		AllowBuild: c.Bool("allow-build"), AllowNetwork: c.Bool("allow-network"), AllowPrivate: c.Bool("allow-private"), NoSandbox: c.Bool("no-sandbox"),
		Timeout: limit, MaxMemory: memory, MaxOutput: output, AllowDownload: c.StringSlice("allow-download"), MaxDownload: download,
	}, cmp.Or(timeErr, memoryErr, outputErr, downloadErr)
}

// serveCommand is what --on starts on the other machine.
func serveCommand(s streams) *cli.Command {
	return &cli.Command{Name: "serve", Hidden: true, Action: func(c *cli.Context) error {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a lost connection must leave time to tidy up
		return replay.Serve(c.Context, s.in, s.out)
	}}
}
