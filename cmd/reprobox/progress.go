package main

import (
	"fmt"
	"io"
	"os"
	"sync"

	"charm.land/lipgloss/v2"
	"github.com/urfave/cli/v2"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/reprobox/reprobox/internal/present/report"
)

// progress is a line that is redrawn on a terminal, and plain lines anywhere else.
type progress struct {
	w         io.Writer
	container *mpb.Progress
	spinner   *mpb.Bar

	mutex         sync.Mutex
	subject, step string
}

func (s streams) progress() *progress {
	p := &progress{w: s.err}
	if isTerminal(s.err) && os.Getenv("TERM") != "dumb" {
		p.container = mpb.New(mpb.WithOutput(s.err))
		p.spinner = p.container.AddSpinner(0, mpb.BarWidth(1), mpb.BarRemoveOnComplete(),
			mpb.AppendDecorators(decor.Any(p.text), decor.Elapsed(decor.ET_STYLE_MMSS)))
	}
	return p
}

func (p *progress) text(decor.Statistics) string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.subject + p.step + " "
}

// about sets what the steps that follow are for.
func (p *progress) about(subject string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if subject += ": "; subject != p.subject { // a trial may be announced again while it runs
		p.subject, p.step = subject, "starting"
	}
}

func (p *progress) doing(step string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.step = report.OneLine(step) // another machine may have written it
	// Without a terminal, steps are printed only outside trials, each of which ends in a line of its own.
	if p.container == nil && p.subject == "" {
		fmt.Fprintln(p.w, p.step)
	}
}

// keep prints a line that stays.
func (p *progress) keep(line string) {
	if p.container == nil {
		_, _ = lipgloss.Fprintln(p.w, line)
		return
	}
	if os.Getenv("NO_COLOR") != "" {
		line = report.Clean(line)
	}
	fmt.Fprintln(p.container, line)
}

func verboseFlag() cli.Flag { return switchFlag("verbose", "show what the code prints, as it comes") }

// output returns the function that shows a line of the code's, or nil without --verbose.
func (p *progress) output(c *cli.Context) func(line string) {
	if !c.Bool("verbose") {
		return nil
	}
	var writing sync.Mutex
	return func(line string) {
		writing.Lock()
		defer writing.Unlock()
		p.keep("| " + report.Clean(line))
	}
}

func (p *progress) stop() {
	if p.container != nil {
		p.spinner.Abort(true)
		p.container.Wait()
		p.container = nil
	}
}
