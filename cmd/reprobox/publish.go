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

// resultFlags are those of the commands whose result others may want.
func resultFlags() []cli.Flag {
	return append([]cli.Flag{
		boolFlag("record", "add the result and this machine's fingerprint to the bundle, signed"),
		boolFlag("comment", "post the result on the bundle's issue; with --record, the bundle goes too"),
		&cli.StringFlag{Name: "issue", Usage: "comment on `ISSUE_URL`, for a bundle that did not come from there"},
	}, postFlags()...)
}

var resultFlagNames = []string{"json", "record", "comment", "issue", "yes", "dry-run", "registry"}

// resultOptions reads resultFlags.
func (s streams) resultOptions(c *cli.Context) publish.ResultOptions {
	return publish.ResultOptions{
		Sending: s.sending(c), Record: c.Bool("record"), Comment: c.Bool("comment"), Issue: c.String("issue"),
		Recorded: func(file string) { s.say("the receipt is in " + report.OneLine(file)) },
	}
}

// openToPublish is openBundle for a command with resultFlags. It finds a mistake in them before the long run.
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

// checkResultFlags takes the kind of the source, and its symptom if it has one.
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

// publish does what resultFlags ask for with a replay or a bisection, and keeps a boundary for shrink and export. The other of the two is nil.
func (s streams) publish(c *cli.Context, b *source.Source, run *schemas.Replay, bisection *schemas.Bisection) error {
	options := s.resultOptions(c)
	receipt, err := replay.NewReceipt(run, bisection)
	if err != nil {
		return err
	}
	if results.GoodSideOf(receipt.Bisection) != nil {
		results.Update(b.Digest, func(known *results.Results) { known.Bisection = receipt.Bisection })
	}
	if !options.Record && !options.Comment {
		return nil
	}
	return s.showPost(publish.Result(c.Context, b, receipt, options))
}

// showPost takes what publishing has returned.
func (s streams) showPost(posted *schemas.Post, err error) error {
	if err != nil || posted == nil {
		return err
	}
	page := report.Post(*posted)
	if s.cell != nil { // where the other stream looks like an error
		_, err = io.WriteString(s.out, report.Clean(page.Marked("%").Text()))
		return err
	}
	_, err = lipgloss.Fprint(s.err, page.Text())
	return err
}
