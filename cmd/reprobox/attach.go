package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/app/publish"
	"github.com/reprobox/reprobox/internal/app/render"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

func attachCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "attach",
		Usage:     "post a bundle and its report on an issue: GitHub, GitLab, Jira, Gitea or Forgejo",
		ArgsUsage: "BUNDLE ISSUE_URL",
		Description: `Shows the post and asks before sending it. Running the same command again does not post a duplicate.
The token is read from GH_TOKEN, GITLAB_TOKEN, JIRA_API_TOKEN or GITEA_TOKEN, or from gh, glab or tea.

  reprobox attach bug.reprobox.tar.gz https://github.com/OWNER/REPOSITORY/issues/7
  reprobox attach bug.reprobox.tar.gz https://github.com/OWNER/REPOSITORY --new --form pytorch
  reprobox attach bug.reprobox.tar.gz https://HOST/browse/KEY-7 --dry-run`,
		Flags: slices.Concat(attachFlags(), postFlags(), []cli.Flag{boolFlag("no-check", "do not test the report's standalone script before posting")}),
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
			result, err := s.attach(c, b.Bundle, s.attachOptions(c, b.LocalName(), args[1]))
			if err != nil {
				return err
			}
			return s.show(c, result, report.Post(result))
		},
	}
}

// attach checks the report's standalone script, and then posts the report.
func (s streams) attach(c *cli.Context, b *bundle.Bundle, options publish.AttachOptions) (schemas.Post, error) {
	progress := s.progress()
	about, err := render.Subject(c.Context, b, render.CheckOptions{Skip: c.Bool("no-check"), Step: progress.doing})
	progress.stop()
	if err != nil {
		return schemas.Post{}, err
	}
	return publish.Attach(c.Context, b, about, options)
}

func attachFlags() []cli.Flag {
	return []cli.Flag{
		boolFlag("new", "open a new issue; the URL is then that of the project"),
		&cli.StringFlag{Name: "title", Usage: "use `TEXT` as the title of the new issue (default: the error)"},
		formFlag(),
	}
}

// postFlags are shared by every command that posts.
func postFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "post without asking", DisableDefaultText: true},
		boolFlag("dry-run", "show the post without sending it"),
		&cli.StringFlag{Name: "registry", Usage: "push the bundle to the OCI registry `REF` if it is too large for the tracker"},
	}
}

// attachOptions reads attachFlags and postFlags.
func (s streams) attachOptions(c *cli.Context, fileName, address string) publish.AttachOptions {
	return publish.AttachOptions{
		Sending: s.sending(c), Address: address, FileName: fileName,
		New: c.Bool("new"), Title: optional(c, "title"), Form: c.String("form"),
	}
}

// sending reads postFlags.
func (s streams) sending(c *cli.Context) publish.Sending {
	sending := publish.Sending{Registry: c.String("registry"), DryRun: c.Bool("dry-run"), Confirm: s.confirm}
	if c.Bool("yes") {
		sending.Confirm = func(schemas.Post) error { return nil }
	}
	return sending
}

// confirm shows a post, and asks whether to send it.
func (s streams) confirm(planned schemas.Post) error {
	_ = s.showPost(&planned, nil)
	answer, asked := s.ask("Post it? [y/N] ")
	switch {
	case strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"):
		return nil
	case s.cell != nil:
		fmt.Fprintln(s.out, hint.Join("Nothing was posted.", "pass --yes to post without asking"))
		return exitNo
	case !asked:
		return hint.Add(errors.New("nothing was posted, because there is no terminal to ask for confirmation"), "pass --yes to post without asking")
	}
	return errors.New("nothing was posted")
}
