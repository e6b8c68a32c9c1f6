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
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
)

const magicHelp = `Save a failure in a bundle, find its cause, and get your code working again.

  %reprobox [flags]          bundle the latest error, interrupted cell or kernel crash
  %%reprobox [flags]         at the top of a cell: run it, and bundle it if it fails
  %reprobox COMMAND [flags]  run a command on the latest failure, or on a bundle that you name

  %reprobox --include data/plots.csv
  %reprobox --expect "loss < 1"
  %reprobox --keep batch -o bug.reprobox.tar.gz
  %reprobox triage
  %reprobox triage --help

Commands:
`

// magicCommand is the hidden command that `%reprobox` runs. The magic's arguments follow "--".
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
			boolFlag("check", "only check the arguments, and print any error or help"),
		},
		Action: func(c *cli.Context) error {
			if c.Bool("check") {
				_, err := s.parseMagic(c.Context, c.Args().Tail())
				return err
			}
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // survive the kernel's death, in order to clean up
			ctx, s := s.inCell(c.Context, kernel)
			_ = s.reportError(ctx, s.magic(ctx, c.Args().Tail())) // a cell has no exit code
			return nil
		},
	}
}

// notebookPathCommand prints the current path of a kernel's notebook.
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

// parseMagic checks a magic's line before anything runs. It returns no context if the line is invalid or asks for help.
func (s streams) parseMagic(ctx context.Context, line []string) (*cli.Context, error) {
	if len(line) > 0 && line[0] == "help" {
		line = append(slices.Clone(line[1:]), "--help")
	}
	app := s.magicApp()
	if len(line) == 0 || !slices.ContainsFunc(app.VisibleCommands(), func(each *cli.Command) bool { return each.Name == line[0] }) {
		if err := checkStrayArguments(plainMagic(app), line); err != nil {
			return nil, err
		}
		line = append([]string{"capture"}, line...)
	}
	c, err := parse(ctx, app, line)
	if c == nil {
		return nil, err
	}
	if c.Bool("pdb") || c.Bool("shell") {
		return nil, hint.Add(errors.New("--pdb and --shell need a terminal"), "in a notebook, use %%debug to debug the last exception")
	}
	if c.Command.Name == "capture" {
		_, err := s.captureOptions(c)
		if err = errors.Join(err, outgoing.MayReplace(c.String("output"))); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// magicApp returns the app with "%reprobox" as its name in help and errors.
func (s streams) magicApp() *cli.App {
	app := newApp(s)
	app.HelpName = "%reprobox"
	app.Setup()
	for _, command := range app.Commands {
		command.UsageText = "%" + command.UsageText
	}
	return app
}

// plainMagic adapts capture to be the magic's default command, with the magic's own help.
func plainMagic(app *cli.App) *cli.Command {
	var commands strings.Builder
	for _, each := range app.VisibleCommands() {
		if !slices.Contains([]string{"help", "completion"}, each.Name) {
			fmt.Fprintf(&commands, "  %s\t%s\n", each.Name, each.Usage)
		}
	}
	command := app.Command("capture")
	for _, flag := range command.Flags {
		if each, ok := flag.(*cli.StringFlag); ok && slices.Contains([]string{"python", "timeout"}, each.Name) {
			each.Hidden = true
		}
	}
	command.HelpName, command.CustomHelpTemplate = app.HelpName, magicHelp+commands.String()+"{{flagHelp .}}"
	return command
}

func runInCell(ctx context.Context, app *cli.App, line []string) error {
	return app.RunContext(ctx, flagsFirst(app, append([]string{app.Name}, line...)))
}

// parse parses a line that starts with a command, without running it. It returns nil for an invalid line or a request for help.
func parse(ctx context.Context, app *cli.App, line []string) (parsed *cli.Context, err error) {
	app.Command(line[0]).Action = func(c *cli.Context) error {
		parsed = c
		return nil
	}
	err = runInCell(ctx, app, line)
	return parsed, err
}
