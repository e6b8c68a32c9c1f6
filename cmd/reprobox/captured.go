package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/app/publish"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

// showCaptured shows a bundle that has just been written, and attaches it if asked. The bundle is kept even if posting fails.
func (s streams) showCaptured(c *cli.Context, captured *schemas.Captured) error {
	options := s.attachOptions(c, typedPath(captured.Path), c.String("attach"))
	if c.Bool("json") {
		post, err := s.attachCaptured(c, captured, options)
		return errors.Join(s.json(schemas.Capture{Written: true, Captured: captured, Post: post}), err)
	}
	page := report.Captured(captured, options.FileName, s.again(c, captured.Source))
	switch {
	case c.Bool("display"):
		return s.json(schemas.Display{Path: captured.Path, Text: report.Clean(page.Text())})
	case s.cell != nil:
		return errors.Join(s.showCard(page, captured), s.showPost(s.attachCaptured(c, captured, options)))
	}
	showErr := s.show(c, nil, page)
	post, err := s.attachCaptured(c, captured, options)
	if post != nil {
		err = s.show(c, nil, report.Post(*post))
	}
	return errors.Join(showErr, err)
}

// showCard shows the capture's card in a notebook, with a download link and the next steps.
func (s streams) showCard(page report.Page, captured *schemas.Captured) error {
	kernel, isLast := s.cell.kernel, s.cell.isLast
	page.Next = append(report.Offers(captured, typedPath(captured.Path), isLast), page.Next...)
	err := s.cell.card(page, report.NewDownload(captured, kernel.Link(captured.Path)))
	if kernel.Dead != "" && isLast && captured.Symptom == nil && kernel.Newest() == kernel.Journal {
		s.say(hint.Join("bundled the latest failure, not the earlier kernel crash", "to bundle the crash, run %reprobox --last"))
	}
	return err
}

// attachCaptured posts the bundle if --attach asks for that, and otherwise returns nil.
func (s streams) attachCaptured(c *cli.Context, captured *schemas.Captured, options publish.AttachOptions) (*schemas.Post, error) {
	if !c.IsSet("attach") {
		return nil, nil
	}
	b, err := bundle.Open(captured.Path)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	post, err := s.attach(c, b, options)
	if err != nil {
		return nil, err
	}
	return &post, nil
}

// again returns a function that builds the command for this capture with more flags.
func (s streams) again(c *cli.Context, source schemas.Source) func(flags ...string) string {
	return func(flags ...string) string {
		if source.Kind == schemas.SourceBlock {
			return "reprobox.capture(), with the arguments for " + report.Command(flags...)
		}
		if c.IsSet("test") {
			return "pytest again, with " + report.Command(pytestOptions(flags)...)
		}
		given := typedFlags(c, "journal", "display", "json")
		if s.cell != nil && c.NArg() == 0 {
			return report.Command(slices.Concat([]string{"reprobox"}, given, flags)...)
		}
		return report.Command(slices.Concat([]string{"reprobox", "capture"}, given, flags, c.Args().Slice())...)
	}
}

// pytestOptions converts capture's flags to the pytest plugin's options.
func pytestOptions(flags []string) (options []string) {
	for _, word := range flags {
		if name, isFlag := strings.CutPrefix(word, "--"); isFlag {
			options = append(options, "--reprobox-"+name)
		} else {
			options[len(options)-1] += "=" + word
		}
	}
	return options
}

// typedPath makes a path relative if it is inside the working directory.
func typedPath(path string) string {
	here, _ := os.Getwd()
	if rel, inside := dirs.Within(here, path); inside {
		return filepath.FromSlash(rel)
	}
	return path
}
