package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// line is a notebook's line of progress. It is rewritten each second, so a quick command shows none.
type line struct {
	mutex     sync.Mutex
	rewrite   func(text string)
	isShown   bool
	isStopped bool
}

// startLine takes the function that says what is being done, and the one that shows a text or, given none, removes it.
func startLine(status func() string, rewrite func(text string)) *line {
	l, started := &line{rewrite: rewrite}, time.Now()
	go func() {
		for range time.Tick(time.Second) {
			text := fmt.Sprintf("%s · %.0f s", ansi.Truncate(cmp.Or(status(), "Working"), 90, "…"), time.Since(started).Seconds())
			if !l.show(text) {
				return
			}
		}
	}()
	return l
}

func (l *line) show(text string) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.isStopped {
		l.rewrite(text)
		l.isShown = true
	}
	return !l.isStopped
}

// erase makes room for other output, until the next second.
func (l *line) erase() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.isShown {
		l.rewrite("")
		l.isShown = false
	}
}

func (l *line) stop() {
	l.mutex.Lock()
	l.isStopped = true
	l.mutex.Unlock()
	l.erase()
}

// overwriter rewrites a line with carriage returns, since a notebook obeys no escape that moves the cursor or erases.
func overwriter(w io.Writer) func(text string) {
	width := 0
	return func(text string) {
		padding := strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
		width = ansi.StringWidth(text)
		fmt.Fprint(w, text+padding+"\r")
	}
}
