package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/sharing/outgoing"
)

const magicHelp = `Bundle a failure, for someone else to replay.

  %reprobox [flags]     bundle the newest failure, stopped cell or dead kernel
  %%reprobox [flags]    at the top of a cell: run it, and bundle it if it fails

  %reprobox --include data/plots.csv
  %reprobox --expect "loss < 1"
  %reprobox --keep batch -o bug.reprobox.tar.gz

Flags:{{range .VisibleFlags}}
  {{.}}{{end}}
`

// magicCommand checks a magic's line before anything runs, and has its help.
func magicCommand(s streams) *cli.Command {
	flags := captureFlags()
	for _, flag := range flags {
		if each, ok := flag.(*cli.StringFlag); ok && slices.Contains([]string{"python", "timeout"}, each.Name) {
			each.Hidden = true
		}
	}
	return &cli.Command{
		Name: "magic", HelpName: "%reprobox", Hidden: true, Flags: flags, CustomHelpTemplate: magicHelp,
		Action: func(c *cli.Context) error {
			if args := words(c); len(args) > 0 {
				return strayArgument(args[0])
			}
			if _, err := s.captureOptions(c); err != nil {
				return err
			}
			return outgoing.MayReplace(c.String("output"))
		},
	}
}

// strayArgument guesses which flag a word was meant for, without leading anyone to overwrite a file.
func strayArgument(word string) error {
	flag := "-o"
	if info, err := os.Stat(word); err == nil && info.IsDir() || outgoing.MayReplace(word) != nil {
		flag = "--include"
	}
	return fmt.Errorf("a kernel's failure is bundled with flags only; did you mean %s %s?", flag, word)
}
