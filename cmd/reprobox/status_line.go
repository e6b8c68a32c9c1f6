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

// statusLine is the progress line in a notebook. It is redrawn once a second, so a quick command never shows it.
type statusLine struct {
	mutex     sync.Mutex
	rewrite   func(text string)
	isShown   bool
	isStopped bool
}

// startStatusLine starts redrawing. status returns the current step, and rewrite shows a text or, given "", removes the line.
func startStatusLine(status func() string, rewrite func(text string)) *statusLine {
	l, started := &statusLine{rewrite: rewrite}, time.Now()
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

func (l *statusLine) show(text string) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.isStopped {
		l.rewrite(text)
		l.isShown = true
	}
	return !l.isStopped
}

// erase removes the line until the next redraw, so that other output can be printed.
func (l *statusLine) erase() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.isShown {
		l.rewrite("")
		l.isShown = false
	}
}

func (l *statusLine) stop() {
	l.mutex.Lock()
	l.isStopped = true
	l.mutex.Unlock()
	l.erase()
}

// overwriter rewrites a line with carriage returns, since notebooks ignore the escape sequences that move the cursor or erase text.
func overwriter(w io.Writer) func(text string) {
	width := 0
	return func(text string) {
		padding := strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
		width = ansi.StringWidth(text)
		fmt.Fprint(w, text+padding+"\r")
	}
}
