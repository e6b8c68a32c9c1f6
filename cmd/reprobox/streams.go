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
	"syscall"

	"charm.land/lipgloss/v2"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

// streams are the process's standard streams. Results go to out, and everything else to err.
type streams struct {
	in       io.Reader
	out, err io.Writer
	// cell is set when the magic runs the command. out and err then write to that cell.
	cell *cell
}

func (s streams) say(message string) { fmt.Fprintln(s.err, "reprobox: "+message) }

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// ask asks the user a question, in the terminal or the notebook. asked is false if neither is available.
func (s streams) ask(question string) (answer string, asked bool) {
	if s.cell != nil {
		if reply := s.cell.request(schemas.Display{Question: report.Clean(question)}); reply != nil {
			return strings.TrimSpace(*reply), true
		}
	}
	if !isTerminal(s.in) {
		return "", false
	}
	fmt.Fprint(s.err, question)
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(s.in).ReadString('\n')
		typed <- line
	}()
	interrupt := make(chan os.Signal, 1)
	signal.Notify(interrupt, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(interrupt)
	select {
	case answer = <-typed:
	case <-interrupt:
	}
	return strings.TrimSpace(answer), true
}

// show prints a result: as JSON, as a card in a notebook, or as text.
func (s streams) show(c *cli.Context, document any, page report.Page) error {
	if c.Bool("json") {
		return s.json(document)
	}
	page.Verbose = c.Bool("verbose")
	if s.cell != nil {
		return s.cell.card(page, nil)
	}
	if s.inNotebook() {
		page = page.WithPrefix("!")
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
	// The encoder leaves these control characters unescaped, and a terminal would interpret them.
	_, err := io.WriteString(s.out, upperControls.ReplaceAllStringFunc(out.String(), func(c string) string { return fmt.Sprintf(`\u%04x`, []rune(c)[0]) }))
	return err
}

var upperControls = regexp.MustCompile(`[\x{7f}-\x{9f}]`)
