package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
)

// strayWords refuses a magic's line of flags in which a word belongs to none of them, and guesses what was meant.
func strayWords(command *cli.Command, line []string) error {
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
				return nil // the parser has the better words for that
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
		return fmt.Errorf("%s takes one value, so repeat it, as in: %s", flag, report.Command(repeated...))
	case exists(values[1]) && !exists(joined):
		return strayArgument(values[1], command)
	}
	return fmt.Errorf("a value with spaces needs quotes, as in: %s", report.Command(flag, joined))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// strayArgument guesses which flag a word was meant for, without leading anyone to overwrite a file.
func strayArgument(word string, command *cli.Command) error {
	const flagsOnly = "a kernel's failure is bundled with flags only"
	switch info, err := os.Stat(word); {
	case err == nil && info.IsDir() || outgoing.MayReplace(word) != nil:
		return fmt.Errorf("%s; did you mean --include %s?", flagsOnly, report.Quote(word))
	case strings.HasSuffix(word, ".tar.gz") || strings.HasSuffix(word, ".tgz"):
		return fmt.Errorf("%s; did you mean -o %s?", flagsOnly, report.Quote(word))
	}
	return fmt.Errorf("did not expect %q; see `%s --help`", word, command.HelpName)
}
