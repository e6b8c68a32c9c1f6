package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
)

// checkStrayArguments rejects an argument of the magic that belongs to no flag, and suggests what the user may have meant.
func checkStrayArguments(command *cli.Command, line []string) error {
	isFlag := func(word string) bool {
		name := strings.TrimLeft(word, "-")
		return name != word && name != "" && 'a' <= name[0] && name[0] <= 'z'
	}
	for len(line) > 0 {
		flag, valued := "", 0
		if isFlag(line[0]) {
			flag, line = line[0], line[1:]
			if name, value, joined := strings.Cut(flag, "="); joined {
				flag, line, valued = name, append([]string{value}, line...), 1
			} else if takesValue(command, flag) {
				valued = min(1, len(line))
			}
			if flagNamed(command, flag) == nil {
				return nil // the parser reports unknown flags
			}
		}
		end := valued
		for end < len(line) && !isFlag(line[end]) {
			end++
		}
		switch {
		case end == valued:
			line = line[end:]
		case valued == 0:
			return strayArgument(line[0], command)
		default:
			return severalValues(command, flag, line[:end])
		}
	}
	return nil
}

func severalValues(command *cli.Command, flag string, values []string) error {
	joined := strings.Join(values, " ")
	_, isList := flagNamed(command, flag).(*cli.StringSliceFlag)
	switch {
	case isList && !exists(joined):
		var repeated []string
		for _, value := range values {
			repeated = append(repeated, flag, value)
		}
		return hint.Add(fmt.Errorf("%s takes one value", flag), "repeat the flag, as in: %s", report.Command(repeated...))
	case exists(values[1]) && !exists(joined):
		return strayArgument(values[1], command)
	}
	return hint.Add(fmt.Errorf("%s takes one value", flag), "put quotes around a value with spaces, as in: %s", report.Command(flag, joined))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// strayArgument suggests a flag for an unexpected argument. It never suggests -o for a file that must not be overwritten.
func strayArgument(word string, command *cli.Command) error {
	unexpected := fmt.Errorf("unexpected argument %q", word)
	switch info, err := os.Stat(word); {
	case err == nil && info.IsDir() || outgoing.MayReplace(word) != nil:
		return hint.Add(unexpected, "did you mean --include %s?", report.Quote(word))
	case strings.HasSuffix(word, ".tar.gz") || strings.HasSuffix(word, ".tgz"):
		return hint.Add(unexpected, "did you mean -o %s?", report.Quote(word))
	}
	return hint.Add(unexpected, "see `%s --help`", command.HelpName)
}
