package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bisect"
	"github.com/reprobox/reprobox/internal/app/triage"
	"github.com/reprobox/reprobox/internal/evidence/issuetext"
	"github.com/reprobox/reprobox/internal/present/install"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/internal/strategy/shrink"
	"github.com/reprobox/reprobox/schemas"
)

func triageCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "triage",
		Usage:     "find out whether a bug report reproduces, since when, and whether it is fixed",
		ArgsUsage: "SOURCE...",
		Description: `Replays the report in a sandbox, tests the newest release, bisects to the first bad release, and shrinks the code.
A SOURCE is a bundle, the URL of an issue, a Markdown or text file, or a script. If a report has no bundle,
the code, the error and the versions are read from its text.
Several sources, a folder or --label give one table. Add --with to see what a release candidate fixes or breaks.
If the time budget runs out, run the same command again to continue. --comment updates its own earlier comment.
Exits 0 whenever it produces a result, whatever the answers are.

  reprobox triage bug.reprobox.tar.gz
  reprobox triage https://github.com/OWNER/REPOSITORY/issues/7 --repo . --budget 20m --comment
  reprobox triage report.md --as-of 2025-03-01 --expect 'len(result) == 3'
  reprobox triage https://github.com/OWNER/REPOSITORY --label bug --with .`,
		Flags: slices.Concat([]cli.Flag{
			repoFlag(),
			&cli.StringFlag{Name: "budget", Usage: "stop after `TIME`, and report the result so far (default: 30m)"},
			&cli.StringFlag{Name: "package", Usage: "bisect only the package `NAME`, and assume that a report without a bundle is about it"},
			&cli.StringFlag{Name: "label", Usage: "triage all open issues with the label `NAME`; SOURCE is then the project's URL"},
			&cli.StringFlag{Name: "as-of", Usage: "where a report gives no version, use the newest release as of `DATE` (default: the issue's date)"},
			&cli.StringFlag{Name: "expect", Usage: "for a report without a bundle: the bug is that `EXPR` is false after the code has run"},
			&cli.StringFlag{Name: "error", Usage: "for a report without a bundle: the bug is the error `ERROR`, such as \"KeyError: 'a'\""},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the minimal bundle to `PATH` (default: NAME-small.reprobox.tar.gz); with several sources, the folder for new bundles"},
			listFlag("on", targetUsage),
			&cli.IntFlag{Name: "jobs", Usage: "work on `N` reports in parallel on each machine", DefaultText: "1, or 3 on Slurm"},
			deviceFlag(), verboseFlag(),
		}, runFlags(), resultFlags()),
		Action: func(c *cli.Context) error {
			search, searchErr := bisectOptions(c)
			reading, readingErr := readingOptions(c)
			if err := errors.Join(searchErr, readingErr); err != nil {
				return err
			}
			search.Jobs, search.Replay.On = 0, ""
			if names := positional(c); len(names) == 0 {
				_, err := arguments(c, 1)
				return err
			} else if len(names) > 1 || c.IsSet("label") || source.IsFolderOfReports(names[0]) {
				return s.triageMany(c, search, reading)
			}
			return s.triageOne(c, search, reading)
		},
	}
}

func readingOptions(c *cli.Context) (triage.TextOptions, error) {
	reading := triage.TextOptions{Expect: c.String("expect")}
	if text := c.String("as-of"); text != "" {
		day, err := time.Parse(time.DateOnly, text)
		if reading.AsOf = day.AddDate(0, 0, 1); err != nil { // the end of that day
			reading.AsOf, err = time.Parse(time.RFC3339, text)
		}
		if err != nil {
			return reading, fmt.Errorf("--as-of %s is not a date such as 2025-03-01", text)
		}
	}
	if text := c.String("error"); text != "" {
		named, ok := issuetext.ParseError(text)
		if reading.Error = &named; !ok {
			return reading, fmt.Errorf("--error %q is not the last line of a traceback, such as \"KeyError: 'a'\"", text)
		}
	}
	if reading.Expect != "" && reading.Error != nil {
		return reading, errors.New("--expect and --error cannot be used together")
	}
	return reading, nil
}

func (s streams) triageOne(c *cli.Context, search bisect.Options, reading triage.TextOptions) error {
	key, keyErr := trust.OwnKey()
	if err := errors.Join(keyErr, outgoing.MayReplace(c.String("output"))); err != nil {
		return err
	}
	for i, machine := range c.StringSlice("on") {
		if search.Replay.On = machine; i > 0 {
			return errors.New("--on can be given only once for a single report")
		}
	}
	r, err := triage.Open(c.Context, positional(c)[0], func(candidates []source.Candidate) (int, error) { return s.choose(c, candidates) })
	if err != nil {
		return err
	}
	defer r.Close()
	if err := s.checkReport(c, r, &search); err != nil {
		return err
	}
	progress := s.progress()
	progress.follow(c, &search)
	small := shrunkName(c, r.FileName())
	result, err := r.Triage(c.Context, triage.Options{
		Search: search.Request(), TextOptions: reading,
		Shrinking: &shrink.Options{Output: small, Key: key, Progress: func(now schemas.Extent) { progress.doing("reduced to " + report.Extent(now)) }},
		Step: func(name string) {
			progress.about(name)
			progress.keep(name + ".")
		},
	})
	progress.stop()
	if err != nil {
		return err
	}
	saveErr := r.Save(filepath.Dir(small), result)
	page := report.Triage(result)
	if r.Bundle != nil {
		page = page.WithPins(install.OfReporter(r.Bundle.Description, s.inNotebook()).Commands(result.Pins, ""))
	}
	return errors.Join(s.show(c, result, page), saveErr, s.showPost(r.Publish(c.Context, result, s.resultOptions(c))))
}

// checkReport checks the flags against the report before the long run starts.
func (s streams) checkReport(c *cli.Context, r *triage.Report, search *bisect.Options) error {
	if r.Text != nil {
		return s.checkResultFlags(c, r.Text.Kind, nil)
	}
	s.printSkipped(r.Bundle)
	for _, name := range []string{"as-of", "expect", "error"} {
		if c.IsSet(name) {
			s.say("--" + name + " has no effect, since the report has a bundle")
		}
	}
	if err := s.checkResultFlags(c, r.Bundle.Kind, r.Bundle.Symptom); err != nil {
		return err
	}
	s.confirmDownloads(c, r.Bundle.Bundle, &search.Replay)
	return nil
}

func (s streams) triageMany(c *cli.Context, search bisect.Options, reading triage.TextOptions) error {
	for _, name := range []string{"expect", "error", "issue"} {
		if c.IsSet(name) {
			return fmt.Errorf("--%s can be used only with a single report", name)
		}
	}
	if c.Int("jobs") < 0 {
		return errors.New("--jobs cannot be negative")
	}
	names, err := sourcesOf(c)
	if err == nil && c.IsSet("output") {
		err = os.MkdirAll(c.String("output"), 0o777)
	}
	if err != nil {
		return err
	}
	progress := s.progress()
	search.Replay.Progress, search.Replay.Output = progress.doing, progress.output(c)
	publishing := s.resultOptions(c)
	ask := publishing.Confirm
	publishing.Confirm = func(planned schemas.Post) error {
		progress.stop()
		return ask(planned)
	}
	result, err := triage.RunMany(c.Context, names, triage.ManyOptions{
		Options:  triage.Options{Search: search.Request(), TextOptions: reading, Step: progress.doing},
		Machines: c.StringSlice("on"), Jobs: c.Int("jobs"), Folder: c.String("output"), Publishing: publishing,
		Started:  func(name string) { progress.about(report.OneLine(name)) },
		Finished: func(r schemas.TriagedReport) { progress.keep(report.TriagedLine(r)) },
	})
	progress.stop()
	if result == nil {
		return err
	}
	for _, r := range result.Reports {
		if r.Comment != nil && r.Comment.Status == report.Planned {
			_ = s.showPost(r.Comment, nil)
		}
	}
	if len(names) > 0 && !slices.ContainsFunc(result.Reports, func(r schemas.TriagedReport) bool { return r.Error == "" }) {
		err = cmp.Or(err, errors.New("no report could be triaged"))
	}
	return errors.Join(s.show(c, result, report.Triages(result, search.Request().Spec.Environment.ChangeLabels())), err)
}

// sourcesOf returns each report that the arguments name, once.
func sourcesOf(c *cli.Context) (names []string, err error) {
	for _, word := range positional(c) {
		found := []string{word}
		if source.IsFolderOfReports(word) {
			found, err = source.InFolder(word)
		} else if c.IsSet("label") {
			found, err = source.Labelled(c.Context, word, c.String("label"))
		}
		if err != nil {
			return nil, err
		}
		for _, name := range found {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names, nil
}
