// Command reprobox captures a failure in Python as a signed bundle, replays it and bisects it.
//
// This package defines the flags and connects the other packages. It is the only package that prints or chooses exit codes.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/python"
)

// status is an exit code for a result that has been printed already.
type status int

func (s status) Error() string { return fmt.Sprint("exit status ", int(s)) }

const (
	exitNo          status = 1
	exitError       status = 2
	exitCannotTell  status = 125
	exitAbortBisect status = 128
	exitInterrupted status = 130
)

// gitBisect matches every form of --git-bisect that enables it. It is matched by hand because an error may occur before the flags are parsed.
var gitBisect = regexp.MustCompile(`^--?git-bisect(=(1|t|T|true|TRUE|True))?$`)

func main() {
	journal.Unwatch()
	os.Exit(run(os.Args, streams{in: os.Stdin, out: os.Stdout, err: os.Stderr}))
}

func run(args []string, s streams) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	app := newApp(s)
	code := s.reportError(ctx, app.RunContext(ctx, flagsFirst(app, args)))
	if code == exitError && slices.ContainsFunc(args, gitBisect.MatchString) {
		code = exitAbortBisect // git would treat exit code 2 as a bad commit
	}
	return int(code)
}

// reportError prints a command's error, unless it is only an exit status, and returns the exit code.
func (s streams) reportError(ctx context.Context, err error) status {
	code := exitError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
	case ctx.Err() != nil:
		code = exitInterrupted
		s.say("interrupted")
	default:
		s.say(report.Clean(err.Error()))
	}
	return code
}

func newApp(s streams) *cli.App {
	app := &cli.App{
		Name:      "reprobox",
		Usage:     "capture a Python bug, reproduce it anywhere, and find the release that caused it",
		UsageText: "reprobox COMMAND [flags] [arguments]",
		Description: "An upgrade broke your code: `reprobox pin` finds package versions that work.\n" +
			"You want to report a bug: `reprobox capture` saves the failure in a bundle, one file to attach to an issue.\n" +
			"In a notebook, run %load_ext reprobox first, and %reprobox after the failure.\n" +
			"You received a bug report: `reprobox triage` says whether it reproduces, since when, and whether it is fixed.",
		Version: python.Version(),
		Commands: []*cli.Command{
			pinCommand(s), captureCommand(s), inspectCommand(s), attachCommand(s),
			triageCommand(s), replayCommand(s), bisectCommand(s), shrinkCommand(s), exportCommand(s), diffCommand(s),
			verifyCommand(s), keyCommand(s), pushCommand(s), pullCommand(s),
			doctorCommand(s), cacheCommand(s), installCommand(s), completionCommand(s),
			serveCommand(s), rememberCommand(), distinctFailuresCommand(s), magicCommand(s), notebookPathCommand(s), // hidden
		},
		Action: func(c *cli.Context) error {
			if c.NArg() > 0 {
				var names []string
				for _, command := range c.App.VisibleCommands() {
					names = append(names, command.Name)
				}
				err := withSuggestion(fmt.Errorf("unknown command %q", c.Args().First()), c.Args().First(), names)
				return hint.Add(err, "run `reprobox help` for the list of commands")
			}
			return cli.ShowAppHelp(c)
		},
		EnableBashCompletion:      true,
		Writer:                    s.out,
		ErrWriter:                 s.err,
		DisableSliceFlagSeparator: true, // torch>=2,<3 is one requirement
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
	}
	for _, command := range app.Commands {
		command.Flags = append(command.Flags, &cli.BoolFlag{Name: "json", Usage: "print the result as JSON", DisableDefaultText: true})
		if strings.Contains(command.ArgsUsage, "BUNDLE") || command.Name == "triage" {
			command.Flags = append(command.Flags, &cli.StringFlag{Name: "pick", Usage: "if the issue has several bundles, use bundle `NUMBER` (or \"last\", or a digest)"})
		}
		command.UsageText = strings.TrimSpace("reprobox " + command.Name + " [flags] " + command.ArgsUsage)
		command.OnUsageError, command.HideHelpCommand = usageError, true
		command.CustomHelpTemplate = commandHelp
	}
	return app
}

func usageError(c *cli.Context, err error, _ bool) error {
	if name, isUnknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); isUnknown {
		var names []string
		for _, flag := range c.Command.VisibleFlags() {
			names = append(names, "--"+flag.Names()[0])
		}
		typed := strings.Repeat("-", min(2, len(name))) + name
		err = withSuggestion(fmt.Errorf("unknown flag %s", typed), typed, names)
	}
	return hint.Add(err, "see `%s --help`", c.Command.HelpName)
}

// withSuggestion adds a hint if one of the names is at most two keystrokes from what was typed.
func withSuggestion(err error, typed string, names []string) error {
	distance := func(name string) int { return smetrics.WagnerFischer(typed, name, 1, 1, 1) }
	if nearest := slices.MinFunc(names, func(a, b string) int { return distance(a) - distance(b) }); distance(nearest) <= 2 {
		return hint.Add(err, "did you mean %s?", nearest)
	}
	return err
}
