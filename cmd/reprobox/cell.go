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

// cell is the notebook cell that runs the magic. It receives one schemas.Display per line, and answers some of them with a line of JSON.
type cell struct {
	kernel notebook.Kernel
	// about, if set, is shown on the next card to say which failure the command is working on.
	about string
	// isLast is set once the last failure has been bundled.
	isLast bool

	ctx     context.Context // an interrupt ends every wait for a reply
	replies chan *string
	mutex   sync.Mutex
	encoder *json.Encoder
}

// inCell returns streams that write to a cell, and a context that is also cancelled when the kernel exits.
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
// Jupyter sets the first environment variable for its kernels, and ipykernel sets the others. JupyterLab's terminal has none of them.
func (s streams) inNotebook() bool {
	return s.cell != nil || os.Getenv("JPY_PARENT_PID") != "" ||
		os.Getenv("TERM") == "xterm-color" && os.Getenv("CLICOLOR") == "1" && os.Getenv("GIT_PAGER") == "cat"
}

func (c *cell) send(display schemas.Display) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.encoder.Encode(display)
}

// request sends a message and waits for the reply. It returns nil if the kernel cannot reply.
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

// prepare asks the running kernel to add to its journal what needs live objects, such as the values for --keep.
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
	page = page.WithPrefix("%")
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

// rewrite replaces the progress line, or removes it if text is empty.
func (c *cell) rewrite(text, interruptNote string) {
	switch {
	case text == "":
	case c.ctx.Err() != nil:
		text = "Finishing. Interrupt again to stop at once."
	default:
		text = strings.TrimSpace(text + ". " + interruptNote)
	}
	_ = c.send(schemas.Display{Progress: &text}) // if the kernel has exited, the context is cancelled anyway
}
