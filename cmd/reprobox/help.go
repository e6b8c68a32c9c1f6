package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/urfave/cli/v2"
)

// This file lays out a command's --help. The library's own categories sort groups and flags alphabetically, so they cannot put the common ones first.

type flagGroup struct {
	heading string
	names   []string
}

// commonFlags lists the flags that most users of a command need. A command that is not listed has few flags, and shows them as one group.
var commonFlags = map[string][]string{
	"capture": {"output", "include", "keep", "timeout", "python", "last", "attach"},
	"pin":     {"output", "good-env", "budget", "python"},
	"replay":  {"with", "each", "python", "on", "pdb", "shell"},
	"bisect":  {"package", "good", "bad", "repo", "find-fix", "good-env", "budget"},
	"triage":  {"repo", "label", "with", "package", "error", "budget", "comment", "output"},
	"shrink":  {"output", "good", "time-limit"},
	"export":  {"format", "output", "form", "no-check"},
}

// flagGroups holds the remaining flags, in the order in which they are shown.
var flagGroups = []flagGroup{
	{"BUGS THAT RAISE NO EXCEPTION", []string{"expect", "changed", "warning", "slow", "memory", "tolerance"}},
	{"BUNDLE CONTENTS", []string{"mask-data", "no-mask-data", "log", "outputs", "check", "no-check", "ssh-key"}},
	{"SEARCH", []string{"pre", "versions", "images", "confirm"}},
	{"ENVIRONMENT", []string{"with", "python", "as-of", "env", "here", "installer", "image", "cuda", "device", "on"}},
	{"LIMITS", []string{"timeout", "run-for", "jobs", "max-memory", "max-output", "max-download"}},
	{"SANDBOX", []string{"allow-download", "allow-network", "allow-build", "allow-private", "no-sandbox"}},
	{"POSTING", []string{"record", "comment", "issue", "new", "title", "form", "yes", "dry-run", "registry"}},
}

const commandHelp = `NAME:
   {{.HelpName}} - {{.Usage}}

USAGE:
   {{.UsageText}}

DESCRIPTION:
   {{wrap .Description 3}}
{{flagHelp .}}`

func init() {
	cli.HelpPrinter = func(out io.Writer, template string, data any) {
		cli.HelpPrinterCustom(out, template, data, map[string]any{"flagHelp": flagHelp})
	}
}

// flagHelp lists a command's visible flags in groups, the common ones first.
func flagHelp(command *cli.Command) string {
	groups := []flagGroup{{heading: "OPTIONS"}}
	if common := commonFlags[command.Name]; common != nil {
		groups = slices.Concat([]flagGroup{{"COMMON OPTIONS", common}}, flagGroups, []flagGroup{{heading: "OTHER OPTIONS"}})
	}
	left := slices.DeleteFunc(command.VisibleFlags(), func(flag cli.Flag) bool { return flag == cli.HelpFlag })
	for _, flag := range left { // the last group takes what no other has listed
		groups[len(groups)-1].names = append(groups[len(groups)-1].names, flag.Names()[0])
	}
	var out strings.Builder
	for _, group := range groups {
		heading := "\n" + group.heading + ":\n"
		for _, name := range group.names {
			if at := slices.IndexFunc(left, func(flag cli.Flag) bool { return flag.Names()[0] == name }); at >= 0 {
				out.WriteString(heading + flagLines(left[at]))
				heading, left = "", slices.Delete(left, at, at+1)
			}
		}
	}
	return out.String()
}

// flagLines returns a flag's names, with its description wrapped beside them.
func flagLines(flag cli.Flag) string {
	const namesWidth, textWidth = 26, 76
	names, text, _ := strings.Cut(flag.String(), "\t")
	names, _, _ = strings.Cut(names, " [ ") // the library prints a repeatable flag twice
	var out strings.Builder
	for line := range strings.Lines(ansi.Wordwrap(strings.ReplaceAll(text, "-", nonBreakingHyphen), textWidth, "") + "\n") {
		fmt.Fprintf(&out, "   %-*s %s", namesWidth, names, strings.ReplaceAll(line, nonBreakingHyphen, "-"))
		names = ""
	}
	return out.String()
}

// nonBreakingHyphen keeps a flag's name on one line while a description is wrapped.
const nonBreakingHyphen = "\u2011"
