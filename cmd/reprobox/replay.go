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
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/present/report"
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
  reprobox replay bug.reprobox.tar.gz --on local --on ssh://gpu-box --device cpu,gpu --record
  reprobox replay bug.reprobox.tar.gz --each numpy==1.23.5 --each latest
  git bisect run reprobox replay --here --git-bisect bug.reprobox.tar.gz`,
		Flags: slices.Concat(runFlags(), []cli.Flag{
			listFlag("on", "run on `TARGET`: local, ssh://[USER@]HOST[:PORT] or slurm://[PARTITION][?gres=gpu:1]"),
			listFlag("device", "run on `DEVICE`: cpu with the GPUs hidden, or gpu and nothing else"),
			listFlag("each", "add a run with the requirement `REQ`, or with latest, the newest release"),
			switchFlag("here", "use the environment of --python as it is, and install nothing"),
			switchFlag("git-bisect", "exit 128 on an error, which stops git bisect run and blames no commit"),
		}, resultFlags()),
		Action: func(c *cli.Context) error {
			options, err := runOptions(c)
			if err != nil {
				return err
			}
			b, err := s.openToPublish(c)
			if err != nil {
				return err
			}
			defer b.Close()
			session, err := replay.NewSession(b.Bundle)
			if err != nil {
				return err
			}
			defer session.Close()
			progress := s.progress()
			options.Progress = progress.doing
			cells, err := matrix(c, b.Bundle, options)
			var result *schemas.Replay
			if err == nil {
				result, err = session.Matrix(c.Context, cells)
			}
			if progress.stop(); err != nil {
				return err
			}
			if err := errors.Join(s.show(c, result, report.Replay(result, b.Packages)), s.publish(c, b, result, nil)); err != nil {
				return err
			}
			return map[schemas.Verdict]error{schemas.Reproduced: exitNo, schemas.Different: exitCannotTell, schemas.Inconclusive: exitCannotTell}[result.Verdict]
		},
	}
}

// matrix returns the options of every combination of --on, --each and --device.
func matrix(c *cli.Context, b *bundle.Bundle, base replay.Options) (cells []replay.Options, err error) {
	orOne := func(list []string) []string { return append(list, make([]string, max(0, 1-len(list)))...) }
	each := c.StringSlice("each")
	if at := slices.Index(each, "latest"); at >= 0 {
		// It is the package that the other alternatives name, or else the likeliest suspect.
		names := bisect.Suspects(b)
		for _, other := range each {
			if parsed, ok := pep508.Parse(other); ok && other != "latest" {
				names = []string{parsed.Name}
			}
		}
		if len(names) == 0 {
			return nil, errors.New("--each latest: the code uses no package; name one, as in --each numpy==latest")
		}
		each[at] = names[0] + "==latest"
	}
	for _, on := range orOne(c.StringSlice("on")) {
		for _, requirement := range orOne(each) {
			for _, device := range strings.Split(strings.Join(c.StringSlice("device"), ","), ",") {
				cell := base
				cell.On, cell.Device = on, strings.ToLower(strings.TrimSpace(device))
				if requirement != "" {
					cell.With = append(slices.Clone(base.With), requirement)
				}
				cells = append(cells, cell)
			}
		}
	}
	return cells, nil
}

// runFlags are those of every command that runs a bundle's code.
func runFlags() []cli.Flag {
	return []cli.Flag{
		listFlag("with", "use the requirement or wheel `REQ` in place of the captured version"),
		listFlag("env", "set the environment variable `NAME=VALUE`"),
		&cli.StringFlag{Name: "python", Usage: "run on the interpreter or version `EXE|X.Y` (default: the captured version)"},
		&cli.StringFlag{Name: "timeout", Usage: "give a run `TIME`, such as 90s (default: ten times the captured run, at least 10m)"},
		&cli.StringFlag{Name: "max-memory", Usage: "give a run `SIZE` of memory, such as 8GiB (default: 80% of what is free)"},
		&cli.StringFlag{Name: "max-output", Usage: "let a run print `SIZE` (default: 256MiB)"},
		switchFlag("allow-build", "admit packages that have no wheel; building one runs its code, not isolated"),
		switchFlag("allow-network", "let the code reach the network"),
		switchFlag("no-sandbox", "run the code with no isolation, whoever signed it"),
	}
}

func runOptions(c *cli.Context) (replay.Options, error) {
	limit, timeErr := duration(c, "timeout")
	memory, memoryErr := size("--max-memory", c.String("max-memory"))
	output, outputErr := size("--max-output", c.String("max-output"))
	return replay.Options{
		With: c.StringSlice("with"), Env: c.StringSlice("env"), Python: c.String("python"), Here: c.Bool("here"),
		AllowBuild: c.Bool("allow-build"), AllowNetwork: c.Bool("allow-network"), NoSandbox: c.Bool("no-sandbox"),
		Timeout: limit, MaxMemory: memory, MaxOutput: output,
	}, cmp.Or(timeErr, memoryErr, outputErr)
}

// serveCommand is what --on starts on the other machine.
func serveCommand(s streams) *cli.Command {
	return &cli.Command{Name: "serve", Hidden: true, Action: func(c *cli.Context) error {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a lost connection must leave time to tidy up
		return replay.Serve(c.Context, s.in, s.out)
	}}
}
