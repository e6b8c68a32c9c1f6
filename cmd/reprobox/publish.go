package main

import (
	"io"

	"charm.land/lipgloss/v2"
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/publish"
	"github.com/reprobox/reprobox/internal/evidence/results"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/replay"
	"github.com/reprobox/reprobox/schemas"
)

// resultFlags are shared by the commands whose result can be recorded or posted.
func resultFlags() []cli.Flag {
	return append([]cli.Flag{
		boolFlag("record", "sign the result and this machine's details, and add them to the bundle"),
		boolFlag("comment", "post the result as a comment on the issue; with --record, also upload the bundle"),
		&cli.StringFlag{Name: "issue", Usage: "post the comment on `ISSUE_URL`, if the bundle was not opened from an issue"},
	}, postFlags()...)
}

var resultFlagNames = []string{"json", "record", "comment", "issue", "yes", "dry-run", "registry"}

// resultOptions reads resultFlags.
func (s streams) resultOptions(c *cli.Context) publish.ResultOptions {
	return publish.ResultOptions{
		Sending: s.sending(c), Record: c.Bool("record"), Comment: c.Bool("comment"), Issue: c.String("issue"),
		Recorded: func(file string) { s.say("recorded the result in " + report.OneLine(file)) },
	}
}

// openToPublish is openBundle for a command with resultFlags. It checks those flags before the long run starts.
func (s streams) openToPublish(c *cli.Context) (*source.Source, error) {
	b, err := s.openBundle(c)
	if err != nil {
		return nil, err
	}
	if err := s.checkResultFlags(c, b.Kind, b.Symptom); err != nil {
		_ = b.Close()
		return nil, err
	}
	return b, nil
}

// checkResultFlags rejects or warns about flags that do not fit the kind of source or its symptom, which may be nil.
func (s streams) checkResultFlags(c *cli.Context, kind string, symptom *schemas.Symptom) error {
	if err := s.resultOptions(c).Check(kind); err != nil {
		return err
	}
	for _, name := range []string{"issue", "yes", "dry-run", "registry"} {
		if c.IsSet(name) && !c.Bool("comment") {
			s.say("--" + name + " has no effect without --comment")
		}
	}
	if c.IsSet("tolerance") && !symptom.Compares() {
		s.say("--tolerance has no effect, since the bundle is not about a value, time or memory")
	}
	return nil
}

// publish records or posts a replay or a bisection, of which one is nil. It also saves a bisection's result for shrink and export.
func (s streams) publish(c *cli.Context, b *source.Source, run *schemas.Replay, bisection *schemas.Bisection) error {
	options := s.resultOptions(c)
	receipt, err := replay.NewReceipt(run, bisection)
	if err != nil {
		return err
	}
	if results.PassingEnvironmentOf(receipt.Bisection) != nil {
		results.Update(b.Digest, func(known *results.Results) { known.Bisection = receipt.Bisection })
	}
	if !options.Record && !options.Comment {
		return nil
	}
	return s.showPost(publish.Result(c.Context, b, receipt, options))
}

// showPost shows a post, unless it is nil or publishing failed.
func (s streams) showPost(posted *schemas.Post, err error) error {
	if err != nil || posted == nil {
		return err
	}
	page := report.Post(*posted)
	if s.cell != nil { // a notebook shows stderr in red, like an error
		_, err = io.WriteString(s.out, report.Clean(page.WithPrefix("%").Text()))
		return err
	}
	_, err = lipgloss.Fprint(s.err, page.Text())
	return err
}
