package main

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/internal/app/notebook"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

// cell is the notebook cell that runs the magic. It is sent a schemas.Display a line, and replies to some with a line of JSON.
type cell struct {
	kernel notebook.Kernel
	// about, if it is set, goes on the next card, and says which failure the command has taken.
	about string
	// isLast is set once the last failure has been bundled.
	isLast bool

	ctx     context.Context // an interrupt ends every wait for a reply
	replies chan *string
	mutex   sync.Mutex
	encoder *json.Encoder
}

// inCell returns streams that lead to a cell, and a context that also ends when its kernel does.
func (s streams) inCell(ctx context.Context, kernel notebook.Kernel) (context.Context, streams) {
	ctx, cancel := context.WithCancel(ctx)
	c := &cell{kernel: kernel, ctx: ctx, replies: make(chan *string, 1), encoder: json.NewEncoder(s.out)}
	go func() {
		defer cancel()
		for decoder := json.NewDecoder(s.in); ; {
			var reply *string
			if decoder.Decode(&reply) != nil {
				return
			}
			c.replies <- reply
		}
	}()
	return ctx, streams{
		cell: c,
		out:  writerFunc(func(text string) error { return c.send(schemas.Display{Text: text}) }),
		err:  writerFunc(func(text string) error { return c.send(schemas.Display{Error: text}) }),
	}
}

type writerFunc func(text string) error

func (w writerFunc) Write(data []byte) (int, error) { return len(data), w(string(data)) }

// inNotebook reports whether the output goes to a cell: under the magic, or under `!reprobox` in a kernel.
// Jupyter gives its kernels the first variable, and ipykernel sets the others. JupyterLab's terminal has none of them.
func (s streams) inNotebook() bool {
	return s.cell != nil || os.Getenv("JPY_PARENT_PID") != "" ||
		os.Getenv("TERM") == "xterm-color" && os.Getenv("CLICOLOR") == "1" && os.Getenv("GIT_PAGER") == "cat"
}

func (c *cell) send(display schemas.Display) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.encoder.Encode(display)
}

// request sends what needs a reply, and returns nil if there is none to be had.
func (c *cell) request(display schemas.Display) *string {
	if c.send(display) != nil {
		return nil
	}
	select {
	case reply := <-c.replies:
		return reply
	case <-c.ctx.Done():
		return nil
	}
}

// prepare has the live kernel add to its journal what only it can know.
func (c *cell) prepare(needs schemas.Preparation) error {
	c.request(schemas.Display{Prepare: &needs})
	return c.ctx.Err()
}

// card shows a page, with a file to download if there is one.
func (c *cell) card(page report.Page, download *report.Download) error {
	if c.about != "" {
		page.Rows = append([]report.Row{{Label: "Failure", Lines: []string{c.about}}}, page.Rows...)
		c.about = ""
	}
	page = page.Marked("%")
	html, err := page.Card(download)
	if err != nil {
		return err
	}
	display := schemas.Display{Text: report.Clean(page.Text()), HTML: html}
	if download != nil {
		display.Path = download.Path
	}
	return c.send(display)
}

// rewrite replaces the line of progress, or with no text removes it.
func (c *cell) rewrite(text, hint string) {
	switch {
	case text == "":
	case c.ctx.Err() != nil:
		text = "Finishing. Interrupt again to give up."
	default:
		text = strings.TrimSpace(text + ". " + hint)
	}
	_ = c.send(schemas.Display{Progress: &text}) // a kernel that has gone ends the context
}
