package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/notebook"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
)

const magicHelp = `Bundle a failure, find its cause, and get working again.

  %reprobox [flags]          bundle the newest failure, stopped cell or dead kernel
  %%reprobox [flags]         at the top of a cell: run it, and bundle it if it fails
  %reprobox COMMAND [flags]  run a command, on the last failure unless you name a bundle

  %reprobox --include data/plots.csv
  %reprobox --expect "loss < 1"
  %reprobox --keep batch -o bug.reprobox.tar.gz
  %reprobox triage
  %reprobox triage --help

Commands:
COMMANDS
Flags:{{range .VisibleFlags}}
  {{.}}{{end}}
`

// magicCommand is what `%reprobox` starts. The words of its line follow "--".
func magicCommand(s streams) *cli.Command {
	var kernel notebook.Kernel
	return &cli.Command{
		Name: "magic", Hidden: true,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "journal", Destination: &kernel.Journal},
			&cli.StringFlag{Name: "dead", Destination: &kernel.Dead},
			&cli.StringFlag{Name: "python", Destination: &kernel.Python},
			&cli.StringFlag{Name: "folder", Destination: &kernel.Folder},
			&cli.StringFlag{Name: "server", Destination: &kernel.Server},
			boolFlag("check", "run nothing, and print only what the line would print in place of running"),
		},
		Action: func(c *cli.Context) error {
			if c.Bool("check") {
				_, err := s.parseMagic(c.Context, c.Args().Tail())
				return err
			}
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a kernel that has gone must leave time to tidy up
			ctx, s := s.inCell(c.Context, kernel)
			_ = s.explain(ctx, s.magic(ctx, c.Args().Tail())) // a cell has no exit code
			return nil
		},
	}
}

// notebookPathCommand tells a kernel where its notebook is now.
func notebookPathCommand(s streams) *cli.Command {
	return &cli.Command{Name: "notebook-path", ArgsUsage: "SERVER_FILE KERNEL_ID", Hidden: true, Action: func(c *cli.Context) error {
		args, err := arguments(c, 2)
		if err != nil {
			return err
		}
		path, err := notebook.Path(c.Context, args[0], args[1])
		if err != nil {
			return err
		}
		return s.json(path)
	}}
}

// magic runs a magic's line.
func (s streams) magic(ctx context.Context, line []string) error {
	c, err := s.parseMagic(ctx, line)
	if c == nil {
		return err
	}
	implied, err := s.impliedArguments(c)
	if err != nil {
		return err
	}
	if len(line) > 0 && line[0] == c.Command.Name {
		line = line[1:]
	}
	return runInCell(ctx, s.magicApp(), slices.Concat([]string{c.Command.Name}, implied, line))
}

// parseMagic checks a line before anything runs. It returns nil if the line is wrong, or has asked for help.
func (s streams) parseMagic(ctx context.Context, line []string) (*cli.Context, error) {
	if len(line) > 0 && line[0] == "help" {
		line = append(slices.Clone(line[1:]), "--help")
	}
	app := s.magicApp()
	if len(line) == 0 || !slices.ContainsFunc(app.VisibleCommands(), func(each *cli.Command) bool { return each.Name == line[0] }) {
		if err := strayWords(plainMagic(app), line); err != nil {
			return nil, err
		}
		line = append([]string{"capture"}, line...)
	}
	c, err := parse(ctx, app, line)
	if c == nil {
		return nil, err
	}
	if c.Bool("pdb") || c.Bool("shell") {
		return nil, errors.New("--pdb and --shell need a terminal; in a notebook, %debug opens the last exception")
	}
	if c.Command.Name == "capture" {
		_, err := s.captureOptions(c)
		if err = errors.Join(err, outgoing.MayReplace(c.String("output"))); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// magicApp is the program as a cell calls it.
func (s streams) magicApp() *cli.App {
	app := newApp(s)
	app.HelpName = "%reprobox"
	app.Setup()
	for _, command := range app.Commands {
		command.UsageText = "%" + command.UsageText
	}
	return app
}

// plainMagic turns capture into what a line with no command runs.
func plainMagic(app *cli.App) *cli.Command {
	var commands strings.Builder
	for _, each := range app.VisibleCommands() {
		if !slices.Contains([]string{"help", "completion"}, each.Name) {
			fmt.Fprintf(&commands, "  %s\t%s\n", each.Name, each.Usage)
		}
	}
	command := app.Command("capture")
	command.HelpName, command.CustomHelpTemplate = app.HelpName, strings.Replace(magicHelp, "COMMANDS", commands.String(), 1)
	for _, flag := range command.Flags {
		if each, ok := flag.(*cli.StringFlag); ok && slices.Contains([]string{"python", "timeout"}, each.Name) {
			each.Hidden = true
		}
	}
	return command
}

func runInCell(ctx context.Context, app *cli.App, line []string) error {
	return app.RunContext(ctx, flagsFirst(app, append([]string{app.Name}, line...)))
}

// parse returns the flags and arguments of a line that starts with a command, or nil if that would not run.
func parse(ctx context.Context, app *cli.App, line []string) (parsed *cli.Context, err error) {
	app.Command(line[0]).Action = func(c *cli.Context) error {
		parsed = c
		return nil
	}
	err = runInCell(ctx, app, line)
	return parsed, err
}
