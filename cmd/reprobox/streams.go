package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"charm.land/lipgloss/v2"
	"github.com/urfave/cli/v2"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/reprobox/reprobox/internal/present/report"
)

// streams are the process's. Results go to out, and all else to err.
type streams struct {
	in       io.Reader
	out, err io.Writer
}

func (s streams) say(message string) { fmt.Fprintln(s.err, "reprobox: "+message) }

// ask puts a question to the person at the terminal, and reports whether there is one.
func (s streams) ask(question string) (answer string, asked bool) {
	if file, ok := s.in.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return "", false
	}
	fmt.Fprint(s.err, question)
	typed := make(chan string, 1)
	go func() { line, _ := bufio.NewReader(s.in).ReadString('\n'); typed <- line }()
	interrupt := make(chan os.Signal, 1)
	signal.Notify(interrupt, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(interrupt)
	select {
	case answer = <-typed:
	case <-interrupt:
	}
	return strings.TrimSpace(answer), true
}

// show prints a result as JSON or as a page.
func (s streams) show(c *cli.Context, document any, page report.Page) error {
	if c.Bool("json") {
		return s.json(document)
	}
	_, err := lipgloss.Fprint(s.out, page.Text())
	return err
}

func (s streams) json(document any) error {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	// JSON lets these stand bare, and a terminal obeys them.
	_, err := io.WriteString(s.out, upperControls.ReplaceAllStringFunc(out.String(), func(c string) string { return fmt.Sprintf(`\u%04x`, []rune(c)[0]) }))
	return err
}

var upperControls = regexp.MustCompile(`[\x{7f}-\x{9f}]`)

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
	if file, ok := s.err.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		p.container = mpb.New(mpb.WithOutput(file))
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
	p.subject, p.step = subject+": ", "starting"
}

func (p *progress) doing(step string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	step = report.OneLine(step) // another machine wrote some of it
	// In a log, a trial's own line is enough.
	if p.step = step; p.container == nil && p.subject == "" {
		fmt.Fprintln(p.w, step)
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

func (p *progress) stop() {
	if p.container != nil {
		p.spinner.Abort(true)
		p.container.Wait()
	}
}
