package quotes

import (
	"regexp"
	"strings"
	"time"
)

// This file finds the parts of a line that a program writes about itself.

var (
	// ownStart matches the location prefix of a warning, a traceback's File line and glog's prefix.
	ownStart    = regexp.MustCompile(`^(<(cell |ipython-input-)[\w-]+>:\d+|\s*File "[^"]*", line \d+(, in \S+)?|[IWEF]\d{4} \d\d:\d\d:[\d.]+ +\d+)`)
	progressBar = regexp.MustCompile(`\d+%\|[^|]*\| *\d+/\d+ \[[\d:<?, .its/]*`)
	// timestamp matches a timestamp at the start of a log line, with TensorFlow's or Jupyter's log level.
	timestamp     = regexp.MustCompile(`^\[?(?:[IWEDC] )?(\d{4}-\d\d-\d\d)[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:: [IWEF] )?`)
	sourceEndings = setOf("py pyx pxi pyd so dll dylib c cc cpp cxx cu cuh h hpp mm rs")
)

// markExempt marks the tokens whose position in a line shows that they are not data.
// A timestamp is exempt only if it is close to the time of the run, which began at started.
func markExempt(line string, tokens []token, started time.Time) {
	length := len(ownStart.FindString(line))
	if parts := timestamp.FindStringSubmatch(line); parts != nil {
		const zones = 48 * time.Hour
		if day, _ := time.Parse(time.DateOnly, parts[1]); day.After(started.Add(-zones)) && time.Until(day) < zones {
			length = len(parts[0])
		}
	}
	var bar []int
	if strings.Contains(line, "%|") {
		bar = progressBar.FindStringIndex(line)
	}
	end := 0
	for i := range tokens {
		end += len(tokens[i].gap) + len(tokens[i].text)
		tokens[i].exempt = end <= length || bar != nil && bar[0] < end && end <= bar[1]
	}
	for i := range tokens {
		isSpecialMethod := strings.HasSuffix(tokens[i].gap, "__") && i+1 < len(tokens) && strings.HasPrefix(tokens[i+1].gap, "__(")
		tokens[i].exempt = tokens[i].exempt || isSpecialMethod
		if tokens[i].gap == "." && sourceEndings[tokens[i].text] {
			markSourceFile(tokens, i)
		}
	}
}

// markSourceFile marks a source file's path and line number, given the index of its extension.
// It requires a folder, a line number or a "lib" prefix, to avoid matching an e-mail address such as ivan@mail.rs.
func markSourceFile(tokens []token, ending int) {
	first, last, hasFolder := ending, ending, false
	for first > 0 && strings.Trim(tokens[first].gap, `/\._-+`) == "" {
		hasFolder = hasFolder || strings.ContainsAny(tokens[first].gap, `/\`)
		first--
	}
	for last+1 < len(tokens) && tokens[last+1].isNumber && (tokens[last+1].gap == ":" || tokens[last+1].gap == ".") {
		last++
	}
	if hasFolder || last > ending || strings.HasPrefix(tokens[first].text, "lib") {
		for i := first; i <= last; i++ {
			tokens[i].exempt = true
		}
	}
}
