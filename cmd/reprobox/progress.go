package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"charm.land/lipgloss/v2"
	"github.com/urfave/cli/v2"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/reprobox/reprobox/internal/present/report"
)

// progress shows what a command is doing: on one line that is redrawn in a terminal or a notebook, and as plain lines anywhere else.
type progress struct {
	w         io.Writer
	container *mpb.Progress
	spinner   *mpb.Bar
	// line is set in a notebook. A notebook saves everything that is printed, so finished steps leave no lines there.
	line *statusLine

	mutex         sync.Mutex
	subject, step string
	// kept replaces the subject and the step until either changes.
	kept string
}

const interruptStops = "Interrupt to stop."

func (s streams) progress() *progress { return s.progressWith(interruptStops) }

// progressWith is progress with a custom note on what an interrupt does, which only a notebook shows.
func (s streams) progressWith(interruptNote string) *progress {
	p := &progress{w: s.err}
	switch {
	case s.cell != nil:
		p.w, p.line = s.out, startStatusLine(p.status, func(text string) { s.cell.rewrite(text, interruptNote) })
	case !isTerminal(s.err) || os.Getenv("TERM") == "dumb":
	case s.inNotebook():
		p.line = startStatusLine(p.status, overwriter(s.err))
	default:
		p.container = mpb.New(mpb.WithOutput(s.err))
		p.spinner = p.container.AddSpinner(0, mpb.BarWidth(1), mpb.BarRemoveOnComplete(),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return p.status() + " " }), decor.Elapsed(decor.ET_STYLE_MMSS)))
	}
	return p
}

func (p *progress) status() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return cmp.Or(p.kept, p.subject+p.step)
}

// about sets what the steps that follow are for.
func (p *progress) about(subject string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if subject += ": "; subject != p.subject { // a trial may be announced again while it runs
		p.subject, p.step, p.kept = subject, "starting", ""
	}
}

func (p *progress) doing(step string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.step, p.kept = report.OneLine(step), "" // the text may come from a remote machine
	// Without a terminal, the steps of a trial are not printed, since each trial prints one line when it ends.
	if p.container == nil && p.line == nil && p.subject == "" {
		fmt.Fprintln(p.w, p.step)
	}
}

// keep prints a line that stays. A notebook shows it until the next step.
func (p *progress) keep(line string) {
	if p.line == nil {
		p.print(line)
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.kept = strings.TrimSuffix(report.OneLine(line), ".")
}

func (p *progress) print(line string) {
	if p.line != nil {
		p.line.erase()
	}
	if p.container == nil {
		_, _ = lipgloss.Fprintln(p.w, line)
		return
	}
	if os.Getenv("NO_COLOR") != "" {
		line = report.Clean(line)
	}
	fmt.Fprintln(p.container, line)
}

func verboseFlag() cli.Flag {
	return boolFlag("verbose", "show the code's output while it runs, and more detail in the result")
}

// output returns the function that shows a line of the code's output, or nil without --verbose.
func (p *progress) output(c *cli.Context) func(line string) {
	if !c.Bool("verbose") {
		return nil
	}
	var writing sync.Mutex
	return func(line string) {
		writing.Lock()
		defer writing.Unlock()
		p.print("| " + report.Clean(line))
	}
}

func (p *progress) stop() {
	if p.line != nil {
		p.line.stop()
	}
	if p.container != nil {
		p.spinner.Abort(true)
		p.container.Wait()
		p.container = nil
	}
}
