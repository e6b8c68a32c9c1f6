package main

import (
	"cmp"
	"errors"
	"fmt"

	"charm.land/lipgloss/v2"
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/post"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/replay"
	"github.com/reprobox/reprobox/schemas"
)

// resultFlags are those of the commands whose result others may want.
func resultFlags() []cli.Flag {
	return append([]cli.Flag{
		switchFlag("record", "add the result and this machine's fingerprint to the bundle, signed"),
		switchFlag("comment", "post the result on the bundle's issue; with --record, the bundle goes too"),
		&cli.StringFlag{Name: "issue", Usage: "comment on `ISSUE_URL`, for a bundle that did not come from there"},
	}, postFlags()...)
}

var resultFlagNames = []string{"json", "record", "comment", "issue", "yes", "dry-run", "registry"}

// openToPublish is openBundle that refuses, before a long run, a --comment with nowhere to go.
func (s streams) openToPublish(c *cli.Context) (*source.Source, error) {
	b, err := s.openBundle(c)
	if err == nil && c.Bool("comment") && b.Kind != source.Issue && !c.IsSet("issue") {
		_ = b.Close()
		return nil, errors.New("--comment needs an issue: give its address as the bundle, or with --issue")
	}
	return b, err
}

// publish does with a result, of which one is nil, what resultFlags ask for.
func (s streams) publish(c *cli.Context, b *source.Source, run *schemas.Replay, bisection *schemas.Bisection) error {
	if !c.Bool("record") && !c.Bool("comment") {
		return nil
	}
	receipt, err := replay.NewReceipt(run, bisection)
	if err != nil {
		return err
	}
	key, err := trust.OwnKey()
	if err != nil {
		return err
	}
	request := post.Request{Address: cmp.Or(c.String("issue"), b.Address), Bundle: b.Bundle, FileName: b.Address, SkipBundle: !c.Bool("record")}
	if c.Bool("record") {
		if b.Kind != source.File {
			request.FileName, err = b.Keep()
		}
		if err == nil {
			err = errors.Join(bundle.Record(request.FileName, receipt, key), b.AddReceipt(receipt, key))
		}
		if err != nil {
			return fmt.Errorf("recording the result: %w", err)
		}
		s.say("the receipt is in " + report.OneLine(request.FileName))
	}
	if !c.Bool("comment") {
		return nil
	}
	request.Key = key.Describe().ID + gist(receipt)
	request.Render = func(markup string, limit int, address string) string {
		return report.Result(report.Subject{Inspection: b.Inspection, Address: address}, receipt).Markup(markup, limit)
	}
	posted, err := s.post(c, request, c.Bool("dry-run"))
	if err == nil {
		_, err = lipgloss.Fprint(s.err, report.Post(posted).Text())
	}
	return err
}

// gist is what makes a result another one. Its times do not.
func gist(receipt schemas.Receipt) (text string) {
	machine := func(f *schemas.Fingerprint) {
		for _, fact := range host.Facts {
			text += fact.Of(*cmp.Or(f, &schemas.Fingerprint{})) + "\n"
		}
	}
	if b := receipt.Bisection; b != nil {
		text = fmt.Sprint(b.Outcome, b.Boundary, b.Culprit, b.PassesWith)
		machine(b.Fingerprint)
	}
	for _, run := range receipt.Runs {
		text += fmt.Sprint(run.Verdict, run.Device, run.Packages, run.Differences)
		machine(run.Fingerprint)
	}
	return text
}
