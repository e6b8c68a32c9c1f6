package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/internal/sharing/trust"
)

// openBundle opens and checks the command's one argument.
func (s streams) openBundle(c *cli.Context) (*source.Source, error) {
	args, err := arguments(c, 1)
	if err != nil {
		return nil, err
	}
	return s.open(c, args[0])
}

// open takes a file, a layout's folder, a link, a registry reference or an issue's address.
func (s streams) open(c *cli.Context, name string) (*source.Source, error) {
	b, err := source.Open(c.Context, name, func(candidates []source.Candidate) (int, error) { return s.choose(c, candidates) })
	if err != nil {
		return nil, err
	}
	for _, skipped := range b.Skipped {
		s.say("passed over: " + report.OneLine(skipped))
	}
	if _, err := trust.Mark(&b.Inspection); err != nil {
		_ = b.Close()
		return nil, err
	}
	return b, nil
}

// choose asks which of an issue's bundles is meant, unless --pick says.
func (s streams) choose(c *cli.Context, candidates []source.Candidate) (int, error) {
	list := fmt.Sprintf("the issue has %d bundles:", len(candidates))
	for i, each := range candidates {
		list += fmt.Sprintf("\n  %d  %s", i+1, report.OneLine(fmt.Sprintf("%s from %s %.19s", each.FileName, each.Author, each.Digest)))
	}
	answer := c.String("pick")
	if answer == "" {
		var asked bool
		if answer, asked = s.ask(list + "\nWhich one? "); !asked {
			return 0, fmt.Errorf("%s\nchoose one with --pick NUMBER", list)
		}
	}
	for i, each := range candidates {
		if answer == strconv.Itoa(i+1) || len(answer) >= 8 && strings.HasPrefix(strings.TrimPrefix(each.Digest, "sha256:"), strings.TrimPrefix(answer, "sha256:")) {
			return i, nil
		}
	}
	return 0, fmt.Errorf("%q is none of them; %s", answer, list)
}
