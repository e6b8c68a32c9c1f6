package main

import (
	"errors"
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/present/export"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/post"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/schemas"
)

func attachCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "attach",
		Usage:     "post a bundle and its report on an issue: GitHub, GitLab, Jira, Gitea or Forgejo",
		ArgsUsage: "BUNDLE ISSUE_URL",
		Description: `Shows what it will send, and asks first. Running it twice posts once. Tokens come from GH_TOKEN,
GITLAB_TOKEN, JIRA_API_TOKEN or GITEA_TOKEN, or from gh, glab or tea.

  reprobox attach bug.reprobox.tar.gz https://github.com/OWNER/REPOSITORY/issues/7
  reprobox attach bug.reprobox.tar.gz https://github.com/OWNER/REPOSITORY --new --form pytorch
  reprobox attach bug.reprobox.tar.gz https://HOST/browse/KEY-7 --dry-run`,
		Flags: append(attachFlags(), postFlags()...),
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 2)
			if err != nil {
				return err
			}
			b, err := s.open(c, args[0])
			if err != nil {
				return err
			}
			defer b.Close()
			name := b.FileName
			if b.Kind == source.File {
				name = b.Address
			}
			result, err := s.attach(c, b.Bundle, name, args[1], c.Bool("dry-run"))
			if err != nil {
				return err
			}
			return s.show(c, result, report.Post(result))
		},
	}
}

func attachFlags() []cli.Flag {
	return []cli.Flag{
		switchFlag("new", "open a new issue in the project at that address"),
		&cli.StringFlag{Name: "title", Usage: "give the new issue the title `TEXT` (default: the failure)"},
		formFlag(),
	}
}

// postFlags are those of every command that posts.
func postFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "post without asking", DisableDefaultText: true},
		switchFlag("dry-run", "show the post, and send nothing"),
		&cli.StringFlag{Name: "registry", Usage: "push the bundle to `REF` if the tracker cannot take it"},
	}
}

// subject is a bundle as a report has it. One with too much data for a script has its cells instead.
func subject(b *bundle.Bundle, address string) report.Subject {
	script, _ := export.Script(b)
	return report.Subject{Inspection: b.Inspection, Script: script, Address: address}
}

func (s streams) attach(c *cli.Context, b *bundle.Bundle, name, address string, dryRun bool) (schemas.Post, error) {
	about := subject(b, "")
	if _, err := report.Whole(about, c.String("form")); err != nil {
		return schemas.Post{}, err
	}
	request := post.Request{Address: address, New: c.Bool("new"), Title: c.String("title"), Bundle: b, FileName: name}
	if !c.IsSet("title") {
		request.Title = report.Title(b.Inspection)
	}
	request.Render = func(markup string, limit int, address string) string {
		about.Address = address
		document, _ := report.Whole(about, c.String("form"))
		return document.Markup(markup, limit)
	}
	result, err := s.post(c, request, dryRun)
	if err != nil {
		err = fmt.Errorf("%w\nThe bundle is still in %s, and `reprobox export` writes its report", err, name)
	}
	return result, err
}

// post shows a request, asks, and sends it.
func (s streams) post(c *cli.Context, request post.Request, dryRun bool) (schemas.Post, error) {
	request.Registry = c.String("registry")
	plan, err := post.Prepare(c.Context, request)
	if err != nil {
		return schemas.Post{}, err
	}
	planned := schemas.Post{Status: "planned", Tracker: plan.Tracker, Issue: plan.Address, Delivery: plan.Delivery, Title: plan.Title, Body: plan.Body}
	switch {
	case plan.Posted != "":
	case dryRun:
		return planned, nil
	case plan.Blocked != nil:
		return planned, plan.Blocked
	case !c.Bool("yes"):
		_, _ = lipgloss.Fprint(s.err, report.Post(planned).Text())
		if answer, asked := s.ask("Post it? [y/N] "); !asked {
			return planned, errors.New("nothing was posted, since there is no terminal to ask at; --yes posts it")
		} else if answer = strings.ToLower(answer); answer != "y" && answer != "yes" {
			return planned, errors.New("nothing was posted")
		}
	}
	sent, err := plan.Send(c.Context)
	if err != nil {
		return planned, err
	}
	status := map[bool]string{true: "already", false: "posted"}[sent.Already]
	return schemas.Post{Status: status, Tracker: plan.Tracker, Issue: sent.Issue, URL: sent.URL, Delivery: sent.Delivery, Instructions: sent.Instructions}, nil
}
