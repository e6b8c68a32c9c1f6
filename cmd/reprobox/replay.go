package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bisect"
	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/git"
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
		Usage:     "run a bundle's code, and report whether it fails in the same way",
		ArgsUsage: "BUNDLE",
		Description: `Installs the reporter's package versions from your package index, and runs the code in a sandbox.
Repeat --on, --device or --each to run all combinations and get one table.
Exits 0 for passed, 1 for reproduced, and 125 for different or inconclusive.

  reprobox replay bug.reprobox.tar.gz
  reprobox replay bug.reprobox.tar.gz --with tensorflow-cpu==2.11.1
  reprobox replay bug.reprobox.tar.gz --with ../keras --pdb
  reprobox replay bug.reprobox.tar.gz --on local --on ssh://gpu-box --device cpu,gpu --record
  reprobox replay bug.reprobox.tar.gz --each numpy==1.23.5 --each latest
  git bisect run reprobox replay --here --git-bisect bug.reprobox.tar.gz`,
		Flags: slices.Concat(runFlags(), []cli.Flag{
			listFlag("on", targetUsage),
			listFlag("device", deviceUsage),
			listFlag("each", "add a run with the requirement `REQ`, or with \"latest\" for the newest release"),
			boolFlag("here", hereUsage),
			boolFlag("pdb", "stop in Python's debugger at the failure"),
			boolFlag("shell", "open a shell in the sandbox, with the bundle's files and packages"),
			verboseFlag(),
			boolFlag("git-bisect", "exit 128 if reprobox itself fails, so that git bisect run stops and does not blame the commit"),
		}, resultFlags()),
		Action: func(c *cli.Context) error {
			options, err := runOptions(c)
			if err != nil {
				return err
			}
			interactive, err := isInteractive(c)
			if err != nil {
				return err
			}
			go sandbox.Best() //nolint:errcheck // probe the sandbox while the bundle opens; the run reports any error
			b, err := s.openToPublish(c)
			if err != nil {
				return err
			}
			defer b.Close()
			s.confirmDownloads(c, b.Bundle, &options)
			if interactive {
				return s.replayInteractively(c, b.Bundle, options.Spec())
			}
			progress := s.progress()
			result, err := replayAll(c, b.Bundle, lab.Task{Spec: options.Spec(), Progress: trial.Progress{Step: progress.doing, Output: progress.output(c)}})
			progress.stop()
			if err != nil {
				return err
			}
			page := report.Replay(result, b.Packages)
			page.Next = stepsAfterReplay(c, result)
			if err := errors.Join(s.show(c, result, page), s.publish(c, b, result, nil)); err != nil {
				return err
			}
			return exitOf(result.Verdict)
		},
	}
}

// stepsAfterReplay suggests bisecting a failure that was reproduced in the reporter's own environment.
func stepsAfterReplay(c *cli.Context, result *schemas.Replay) []report.Step {
	if result.Verdict != schemas.Reproduced || result.Runs != nil || len(result.With) > 0 || c.Bool("here") {
		return nil
	}
	return []report.Step{{Purpose: "To find the release that introduced it", Command: followUp(c, "bisect")}}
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

const hereUsage = "run in the existing environment of --python, and install nothing"

func maxMemoryFlag() cli.Flag {
	return &cli.StringFlag{Name: "max-memory", Usage: "limit each run to `SIZE` of memory, such as 8GiB (default: 80% of free memory)"}
}

func allowDownloadFlag() cli.Flag {
	return listFlag("allow-download", "let the code download files from `HOST`, and block all other network access")
}

func allowNetworkFlag() cli.Flag { return boolFlag("allow-network", "give the code network access") }

// runFlags are shared by every command that runs a bundle's code.
func runFlags() []cli.Flag {
	return []cli.Flag{
		listFlag("with", "install `REQ` instead of the reporter's version: a requirement such as numpy==2.0, a wheel, the path of a checkout, or NAME @ git+URL@REF"),
		listFlag("env", "set the environment variable `NAME=VALUE`"),
		&cli.StringFlag{Name: "python", Usage: "use the Python interpreter or version `EXE|X.Y` (default: the reporter's version)"},
		&cli.StringFlag{Name: "timeout", Usage: "limit each run to `TIME`, such as 90s (default: ten times the captured run, and at least 10m)"},
		maxMemoryFlag(),
		&cli.StringFlag{Name: "max-output", Usage: "limit each run to `SIZE` of output (default: 256MiB)"},
		&cli.StringFlag{Name: "installer", Usage: "install packages with `NAME`: uv or conda (default: conda if the reporter used it)"},
		&cli.StringFlag{Name: "cuda", Usage: "use the CUDA and cuDNN versions from `SOURCE`: captured (the reporter's), built (those the framework was built with) or host (default on a GPU: captured; built for bisect)"},
		&cli.StringFlag{Name: "image", Usage: "run in the file system of the container image `REF`, or \"captured\" for the reporter's image"},
		toleranceFlag(),
		boolFlag("allow-build", "if a package has no wheel, build it without the sandbox and with network access"),
		allowDownloadFlag(),
		&cli.StringFlag{Name: "max-download", Usage: "download up to `SIZE` of models and data without asking (default: 2GB)"},
		allowNetworkFlag(),
		boolFlag("allow-private", "use your Hugging Face token and other credentials even for a bundle that you do not trust"),
		boolFlag("no-sandbox", "run the code without a sandbox, even if you do not trust its author"),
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
	}, cmp.Or(timeErr, memoryErr, outputErr, downloadErr, checkProjectNames(c.StringSlice("with")))
}

// checkProjectNames rejects a --with such as "src" that is both a package's name and a project's folder. It would install an unrelated package.
func checkProjectNames(with []string) error {
	for _, name := range with {
		isBareName := name == filepath.Base(name) && !strings.HasPrefix(name, ".")
		if isBareName && slices.ContainsFunc(git.ProjectFiles, func(file string) bool { return exists(filepath.Join(name, file)) }) {
			return hint.Add(fmt.Errorf("--with %s could mean the folder or a package of that name", name),
				"pass ./%s for the folder, or %[1]s==VERSION for the package", name)
		}
	}
	return nil
}

// serveCommand is the hidden command that --on starts on the remote machine.
func serveCommand(s streams) *cli.Command {
	return &cli.Command{Name: "serve", Hidden: true, Action: func(c *cli.Context) error {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // survive a lost connection, in order to clean up
		return replay.Serve(c.Context, s.in, s.out)
	}}
}
