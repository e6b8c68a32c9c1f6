package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/source"
)

// openBundle opens and checks the command's one argument.
func (s streams) openBundle(c *cli.Context) (*source.Source, error) {
	args, err := arguments(c, 1)
	if err != nil {
		return nil, err
	}
	return s.open(c, args[0])
}

// open opens a bundle from a file, an OCI layout folder, a URL, a registry reference or an issue.
func (s streams) open(c *cli.Context, name string) (*source.Source, error) {
	b, err := source.Open(c.Context, name, func(candidates []source.Candidate) (int, error) { return s.choose(c, candidates) })
	if err != nil {
		return nil, err
	}
	s.printSkipped(b)
	return b, nil
}

func (s streams) printSkipped(b *source.Source) {
	for _, skipped := range b.Skipped {
		s.say("skipped: " + report.OneLine(skipped))
	}
}

// opener returns open as a function, for packages that decide which bundles to open.
func (s streams) opener(c *cli.Context) source.Opener {
	return func(name string) (*source.Source, error) { return s.open(c, name) }
}

// choose asks which of an issue's bundles is meant, unless --pick is given.
func (s streams) choose(c *cli.Context, candidates []source.Candidate) (int, error) {
	list := fmt.Sprintf("the issue has %d bundles:", len(candidates))
	for i, each := range candidates {
		list += fmt.Sprintf("\n  %d  %s", i+1, report.OneLine(fmt.Sprintf("%s from %s %.19s", each.FileName, each.Author, each.Digest)))
	}
	answer := c.String("pick")
	if answer == "" {
		var asked bool
		if answer, asked = s.ask(list + "\nWhich one? "); !asked {
			return 0, hint.Add(errors.New(list), "choose one with --pick NUMBER")
		}
	}
	if at, found := source.Pick(candidates, answer); found {
		return at, nil
	}
	return 0, fmt.Errorf("no bundle matches %q; %s", answer, list)
}
