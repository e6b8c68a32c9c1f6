package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/present/report"
)

// flagsFirst moves a command's flags before its arguments, since the parser stops at the first
// argument. The user's own "--" stays among the arguments, where capture looks for it.
func flagsFirst(app *cli.App, args []string) []string {
	at := 1 + slices.IndexFunc(args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	command := app.Command(args[at])
	if at == 0 || command == nil || args[len(args)-1] == "--generate-bash-completion" {
		return args
	}
	flags, rest := slices.Clone(args[1:at]), []string{}
	for i := at + 1; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			rest = append(rest, args[i:]...)
			i = len(args)
		case len(arg) < 2 || arg[0] != '-':
			rest = append(rest, arg)
		case !takesValue(command, arg):
			flags = append(flags, arg)
		case i+1 == len(args):
			return slices.Concat([]string{args[0], args[at]}, flags, []string{arg}) // the parser reports the missing value
		default:
			flags = append(flags, arg, args[i+1])
			i++
		}
	}
	if slices.Contains(flags, "--help") || slices.Contains(flags, "-h") {
		return []string{args[0], args[at], "--help"}
	}
	return slices.Concat([]string{args[0], args[at]}, flags, []string{"--"}, rest)
}

// flagNamed returns the flag for an argument such as -o, or nil if the command has no such flag.
func flagNamed(command *cli.Command, word string) cli.Flag {
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), strings.TrimLeft(word, "-")) {
			return flag
		}
	}
	return nil
}

func takesValue(command *cli.Command, word string) bool {
	documented, ok := flagNamed(command, word).(cli.DocGenerationFlag)
	return ok && documented.TakesValue()
}

func boolFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

func listFlag(name, usage string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage + " (repeatable)", KeepSpace: true}
}

// optional returns a flag's value, or nil if it was not given. An empty value counts as given.
func optional(c *cli.Context, name string) *string {
	if !c.IsSet(name) {
		return nil
	}
	return new(c.String(name))
}

// size parses a number of bytes. An empty text is zero.
func size(name, text string) (uint64, error) {
	bytes, err := humanize.ParseBytes(cmp.Or(text, "0"))
	if err != nil {
		return 0, fmt.Errorf("%s %s is not a size such as 500MB or 8GiB", name, text)
	}
	return bytes, nil
}

// duration parses a flag's value. A number without a unit is in seconds.
func duration(c *cli.Context, name string) (time.Duration, error) {
	text := c.String(name)
	if text == "" {
		return 0, nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit <= 0 {
		return 0, fmt.Errorf("--%s %s is not a time such as 90, 90s or 5m", name, c.String(name))
	}
	return limit, nil
}

// typedFlags returns the flags that the user gave as command-line arguments, except the named ones.
func typedFlags(c *cli.Context, except ...string) (args []string) {
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		if !c.IsSet(name) || slices.Contains(except, name) {
			continue
		}
		switch flag.(type) {
		case *cli.BoolFlag:
			args = append(args, "--"+name)
		case *cli.StringSliceFlag:
			for _, value := range c.StringSlice(name) {
				args = append(args, "--"+name, value)
			}
		default:
			args = append(args, "--"+name, fmt.Sprint(c.Value(name)))
		}
	}
	return args
}

// followUp returns another command on the same bundle, with the flags that say where and how its code runs.
func followUp(c *cli.Context, command string) string {
	var others []string
	shared := &cli.Command{Flags: runFlags()}
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		if name != "on" && name != "pick" && flagNamed(shared, name) == nil {
			others = append(others, name)
		}
	}
	return report.Command(append([]string{"reprobox", command, positional(c)[0]}, typedFlags(c, others...)...)...)
}

// positional returns a command's positional arguments.
func positional(c *cli.Context) []string {
	return slices.DeleteFunc(c.Args().Slice(), func(arg string) bool { return arg == "--" })
}

// arguments returns a command's positional arguments, or a usage error unless there are exactly n.
func arguments(c *cli.Context, n int) ([]string, error) {
	args := positional(c)
	if len(args) != n {
		return nil, fmt.Errorf("usage: %s %s", c.Command.HelpName, strings.TrimSpace("[flags] "+c.Command.ArgsUsage))
	}
	return args, nil
}

func toleranceFlag() cli.Flag {
	return &cli.Float64Flag{
		Name: "tolerance", DefaultText: "depends on the dtype; 0.2 for time and memory",
		Usage: "ignore relative differences up to `FRACTION` in a value, time or memory use",
	}
}
