package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/app/publish"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

// showCaptured shows a bundle that has just been written, and attaches it if asked. A post that fails leaves it as it is.
func (s streams) showCaptured(c *cli.Context, captured *schemas.Captured) error {
	options := s.attachOptions(c, typedPath(captured.Path), c.String("attach"))
	if c.Bool("json") {
		post, err := attachCaptured(c, captured, options)
		return errors.Join(s.json(schemas.Capture{Written: true, Captured: captured, Post: post}), err)
	}
	page := report.Captured(captured, options.FileName, again(c, captured.Source))
	if c.Bool("display") {
		return s.showInNotebook(c, captured, page, options)
	}
	showErr := s.show(c, nil, page)
	post, err := attachCaptured(c, captured, options)
	if post != nil {
		err = s.show(c, nil, report.Post(*post))
	}
	return errors.Join(showErr, err)
}

// showInNotebook hands the magic what to display. A notebook does its own asking, so without --yes the post is only planned.
func (s streams) showInNotebook(c *cli.Context, captured *schemas.Captured, page report.Page, options publish.AttachOptions) error {
	link, err := filepath.Rel(realPath(cmp.Or(c.String("link-from"), ".")), realPath(captured.Path))
	if err != nil { // it is on another drive
		link = ""
	}
	html, err := report.CapturedHTML(page, captured, link)
	if err != nil {
		return err
	}
	display := schemas.Display{Text: report.Clean(page.Text()), HTML: html, Path: captured.Path}
	options.DryRun = options.DryRun || !c.Bool("yes")
	post, err := attachCaptured(c, captured, options)
	switch {
	case err != nil:
		display.After = report.Clean("reprobox: " + err.Error() + "\n")
	case post != nil:
		display.After = report.Clean(report.Post(*post).Text())
		if post.Status == report.Planned && !c.Bool("dry-run") {
			display.Confirm = attachArguments(c, options)
		}
	}
	return json.NewEncoder(s.out).Encode(display)
}

// attachCaptured posts the bundle if --attach asks for that, and otherwise returns nil.
func attachCaptured(c *cli.Context, captured *schemas.Captured, options publish.AttachOptions) (*schemas.Post, error) {
	if !c.IsSet("attach") {
		return nil, nil
	}
	b, err := bundle.Open(captured.Path)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	post, err := publish.Attach(c.Context, b, options)
	if err != nil {
		return nil, err
	}
	return &post, nil
}

// attachArguments spells the command that sends a planned post.
func attachArguments(c *cli.Context, options publish.AttachOptions) []string {
	args := []string{"attach", options.FileName, options.Address, "--yes", fmt.Sprint("--new=", options.New)}
	for _, flag := range []string{"title", "form", "registry"} {
		if c.IsSet(flag) {
			args = append(args, "--"+flag, c.String(flag))
		}
	}
	return args
}

// again returns a function that spells this capture once more, with further flags.
func again(c *cli.Context, source schemas.Source) func(flags ...string) string {
	return func(flags ...string) string {
		if source.Kind == schemas.SourceBlock {
			return "reprobox.capture(), with the arguments for " + report.Command(flags...)
		}
		if c.IsSet("test") {
			return "pytest again, with " + report.Command(pytestOptions(flags)...)
		}
		given := typedFlags(c, "journal", "display", "link-from", "json")
		if c.Bool("display") {
			return "%reprobox " + report.Command(append(given, flags...)...)
		}
		return report.Command(slices.Concat([]string{"reprobox", "capture"}, given, flags, c.Args().Slice())...)
	}
}

// pytestOptions spells flags of capture as the pytest plugin takes them.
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

func realPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	absolute, _ := filepath.Abs(cmp.Or(resolved, path))
	return absolute
}

// typedPath returns a path as one would type it from here.
func typedPath(path string) string {
	here, _ := os.Getwd()
	if rel, inside := dirs.Within(here, path); inside {
		return filepath.FromSlash(rel)
	}
	return path
}
