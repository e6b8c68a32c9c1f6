package issuetext

import (
	"regexp"
	"slices"
	"strings"
)

// Error is an exception, a warning or a crash that a report names.
type Error struct {
	// Type has no module. For a crash it is the signal's name, or Crash if the report does not say which.
	Type string
	// Message is the first line of the message, or empty. It may be truncated, or continue into the reporter's own words.
	Message string `json:",omitempty"`
	// Detail is the line after Message in a traceback, which may be part of the message.
	Detail string `json:",omitempty"`
	// Functions and Modules come from the library frames of the traceback, outermost first.
	Functions, Modules []string `json:",omitempty"`
	// IsCut means that the end of the traceback is missing, so the type comes from its first line.
	IsCut bool `json:",omitempty"`
	// Lines are the lines of the reporter's own code that the traceback quotes.
	Lines []string `json:",omitempty"`
}

// Crash is the Type of a crash whose signal is unknown.
const Crash = "crash"

func (e Error) String() string { return strings.TrimSuffix(e.Type+": "+e.Message, ": ") }

const errorName = `(?:\w+\.)*([A-Z]\w*(?:Error|Exception|Warning)|Exception|StopIteration|SystemExit)`

var (
	startsTraceback = regexp.MustCompile(`Traceback \(most recent call last\)|^\s*File "[^"]+", line \d+|^-{20,}\s*$`)
	// linePrefix is what pytest, a launcher or a comment puts before each line.
	linePrefix = regexp.MustCompile(`^\s*(?:E {2,}|\[rank\d+\]: ?|#+ ?)`)
	// frame matches a stack frame as Python, IPython or pytest prints it.
	frame = regexp.MustCompile(`^\s*(?:File "([^"]+)", line \d+,? in |File (\S.*?):\d+, in |(\S.*?\.pyx?)(?::\d+:)? in )([\w.<>]+)`)
	// libraryFile captures the top-level module from the path of an installed file.
	libraryFile = regexp.MustCompile(`-packages[/\\](?:[^/\\]+\.egg[/\\])?(\w+)`)

	errorLine  = regexp.MustCompile(`^\s*` + errorName + `(?::\s*(.*)|\s*)$`)
	otherClass = regexp.MustCompile(`^(?:\w+\.)*([A-Z][a-z]+[A-Z]\w*)(?::\s*(.*))?$|^(?:\w+\.)+(\w+): (.*)$`)
	// likelyError matches class names that have no ending such as Error, but count as errors even outside a traceback.
	likelyError = regexp.MustCompile(`^\s*(?:(?:[a-z]\w*\.){2,}[A-Z]\w*|(?:\w+\.)*\w*(?:Invalid|Missing|NotFound|NotExist|Unsupported|Failed|Failure|Denied|Improperly)\w+): `)
	// typedHeader starts IPython's traceback.
	typedHeader = regexp.MustCompile(`^\s*(\w+) +Traceback \(most recent call last\)`)
	ownFrame    = regexp.MustCompile(`^\s*(?:(?:Cell|Input) In ?\[|<ipython-input-)`)
	markedLine  = regexp.MustCompile(`^\s*-*> +\d+ (.*)`)
	warningLine = regexp.MustCompile(`^(.*):\d+: (\w*Warning): (.*)`)
	// mention is an error inside a sentence, with the message that may follow it.
	mention    = regexp.MustCompile(`\b` + errorName + "\\b[`*]*(?:(?::|\\(| -| (?:with|saying)(?: the)?(?: message)?:? [\"`]| [\"`(])\\s*(.*))?")
	usedInCode = regexp.MustCompile(`\b(raise|except|raises\(|warns\(|class|import)\s*\(?[\w., ]*$`)
	// negated matches the words just before an error that the reporter did not get.
	negated = regexp.MustCompile("(?i)\\b(instead of|rather than|no|without)( an?| any)? [`*]*$")
	chained = regexp.MustCompile(`During handling of the above exception|The above exception was the direct cause`)

	wantsError = regexp.MustCompile(`(?i)\b(n[o']t|never|no longer|fails? to)( \w+ly)? (raise|throw|error|warn|fail|reject)|` +
		`\bshould( \w+ly)? (raise|throw|error|warn|fail|reject)|\b(no|missing|without( an?)?) \w*(error|exception|warning)\b|\bsilently\b|\bnot (raised|thrown)\b`)
	// wantsOther matches a request for a different error, or for no error.
	wantsOther   = regexp.MustCompile(`(?i)should not|instead|rather|better|clear|informative|helpful|meaningful|crash`)
	aboutWarning = regexp.MustCompile(`(?i)warn|deprecat`)
)

// crashes holds the phrases that describe each kind of crash.
var crashes = []struct {
	words  *regexp.Regexp
	signal string
}{
	{regexp.MustCompile(`(?i)segmentation (fault|violation)|\bseg ?fault|SIGSEGV|access violation`), "SIGSEGV"},
	{regexp.MustCompile(`(?i)\baborted \(core dumped|Fatal Python error: Aborted|SIGABRT|abort trap`), "SIGABRT"},
	{regexp.MustCompile(`(?i)floating point exception|SIGFPE`), "SIGFPE"},
	{regexp.MustCompile(`(?i)\b(kernel|interpreter|python|process) (has )?(die[sd]|crash(es|ed))|\b(crashes|kills) the (kernel|interpreter|process)`), Crash},
}

// ParseError reads an error as a person types it, such as "KeyError: 'a'". It reports false for any other text.
func ParseError(text string) (Error, bool) {
	parts := errorLine.FindStringSubmatch(text)
	if parts == nil {
		parts = otherClass.FindStringSubmatch(text)
	}
	if parts == nil {
		return Error{}, false
	}
	if parts[1] == "" {
		parts = parts[2:]
	}
	return Error{Type: parts[1], Message: strings.TrimSpace(parts[2])}, true
}

func (r *Report) readErrors(blocks []block) {
	if r.WantsError = wantsError.MatchString(r.Title) && !wantsOther.MatchString(r.Title); r.WantsError {
		return
	}
	var found []Error
	for _, b := range blocks {
		found = append(found, b.withoutExpected().errors()...)
	}
	inTitle := mentioned(r.Title)
	for _, e := range mostSpecific(append(found, inTitle...)) {
		if !strings.HasSuffix(e.Type, "Warning") || e.Functions != nil {
			r.Errors = append(r.Errors, e)
		} else if aboutWarning.MatchString(r.Title) { // otherwise a warning is just part of the output
			r.Warnings = append(r.Warnings, e)
		}
	}
	// A report may show another error for comparison, and its title says which one it is about.
	isOther := func(e Error) bool {
		return !slices.ContainsFunc(inTitle, func(t Error) bool { return t.Type == e.Type })
	}
	if named := slices.DeleteFunc(slices.Clone(r.Errors), isOther); len(named) > 0 {
		r.Errors = named
	}
	for _, crash := range crashes {
		if crash.words.MatchString(r.Observed) && (crash.signal != Crash || r.Errors == nil) {
			r.Errors = append(r.Errors, Error{Type: crash.signal})
		}
	}
}

// mostSpecific drops duplicates. If any error has a message or a traceback, it also drops those that have neither.
func mostSpecific(all []Error) (kept []Error) {
	for _, e := range all {
		hasDetails := func(other Error) bool {
			isAlike := strings.HasSuffix(other.Type, "Warning") == strings.HasSuffix(e.Type, "Warning")
			return isAlike && !other.IsCut && (other.Message != "" || other.Functions != nil)
		}
		isRepeat := slices.ContainsFunc(kept, func(other Error) bool { return other.String() == e.String() })
		if !isRepeat && (hasDetails(e) || !slices.ContainsFunc(all, hasDetails)) && len(kept) < maxErrors {
			kept = append(kept, e)
		}
	}
	return kept
}

const maxErrors = 20

func (b block) errors() (found []Error) {
	// calls holds the traceback so far. inOwnCode means that its last frame is not in a library.
	var calls Error
	inTraceback, inOwnCode := false, false
	for i, written := range b.lines {
		line := linePrefix.ReplaceAllString(written, "")
		if parts := frame.FindStringSubmatch(line); parts != nil || ownFrame.MatchString(line) {
			inTraceback, inOwnCode = true, parts == nil || moduleOf(parts[1]+parts[2]+parts[3]) == nil
			if !inOwnCode {
				calls.addFrame(parts[1]+parts[2]+parts[3], parts[4])
			}
			continue
		}
		e, isError := ParseError(strings.Trim(line, "`*"))
		switch warning := warningLine.FindStringSubmatch(line); {
		case strings.Contains(line, "Traceback (most recent call last)"):
			inTraceback, inOwnCode, calls = true, false, Error{Type: typedHeader.ReplaceAllString(typedHeader.FindString(line), "$1")}
		case chained.MatchString(line) && len(found) > 0: // only the last exception of a chain ended the run
			found = found[:len(found)-1]
		case warning != nil:
			found = append(found, Error{Type: warning[2], Message: warning[3], Modules: moduleOf(warning[1])})
		case isError && (inTraceback || errorLine.MatchString(line) || likelyError.MatchString(line)):
			e.Functions, e.Modules, e.Lines = calls.Functions, calls.Modules, calls.Lines
			if b.isMarked {
				e.addFollowing(b.lines[i+1:])
			}
			found, calls, inTraceback, inOwnCode = append(found, e), Error{}, false, false
		case inOwnCode && markedLine.MatchString(line):
			calls.Lines = append(calls.Lines, strings.TrimSpace(markedLine.FindStringSubmatch(line)[1]))
		case inOwnCode && strings.Contains(b.lines[i-1], `File "`) && !isBlank(line):
			calls.Lines = append(calls.Lines, strings.TrimSpace(line))
		case !b.isMarked && !inTraceback:
			found = append(found, mentioned(written)...)
		case !inTraceback:
			_, comment, _ := strings.Cut(written, "#")
			found = append(found, mentioned(comment)...)
		}
	}
	if inTraceback && calls.Type != "" {
		calls.IsCut = true
		found = append(found, calls)
	}
	return found
}

// moduleOf returns the library that a file belongs to, or nil.
func moduleOf(file string) []string {
	if parts := libraryFile.FindStringSubmatch(file); parts != nil && parts[1] != "IPython" {
		return []string{parts[1]}
	}
	return nil
}

func (e *Error) addFrame(file, function string) {
	if module := moduleOf(file); module != nil && function != "<module>" {
		e.Modules = append(e.Modules, module...)
		e.Functions = append(e.Functions, function[strings.LastIndexByte(function, '.')+1:])
	}
}

// addFollowing treats the lines after a traceback's last line as the rest of its message.
func (e *Error) addFollowing(lines []string) {
	if e.Functions == nil {
		return
	}
	for _, line := range lines {
		line = strings.TrimSpace(linePrefix.ReplaceAllString(line, ""))
		switch {
		case firstPrompt.MatchString(line) || startsTraceback.MatchString(line) || e.Detail != "":
			return
		case e.Message == "":
			e.Message = line
		default:
			e.Detail = line
		}
	}
}

// mentioned returns the errors that a sentence says were raised.
func mentioned(line string) (found []Error) {
	if expectedWords.MatchString(line) && !strings.Contains(strings.ToLower(line), "should not") {
		// The actual behavior follows a word such as "but", as in "it should work, but raises KeyError".
		at := actualWords.FindStringIndex(line)
		if at == nil || expectedWords.MatchString(line[at[1]:]) {
			return nil
		}
		line = line[at[1]:]
	}
	for _, at := range mention.FindAllStringSubmatchIndex(line, -1) {
		e, before := Error{Type: line[at[2]:at[3]]}, line[:at[0]]
		if at[4] >= 0 {
			e.Message, _, _ = strings.Cut(strings.TrimLeft(line[at[4]:at[5]], "`\""), "`")
			e.Message = strings.TrimRight(e.Message, "\")*. ")
		}
		if !negated.MatchString(before) && (!usedInCode.MatchString(before) || !startsAsStatement.MatchString(before)) && e.String() != "Exception" {
			found = append(found, e)
		}
	}
	return found
}

var startsAsStatement = regexp.MustCompile("(^|`)\\s*(raise|except|with|class|from|import)\\b")

// withoutTracebacks removes tracebacks from some lines, because they quote code that is not the reporter's.
func withoutTracebacks(lines []string) (kept []string) {
	inside := false
	for i, line := range lines {
		_, isError := ParseError(strings.TrimSpace(line))
		switch {
		case strings.HasPrefix(strings.TrimSpace(line), "#"):
			kept = append(kept, line)
		case strings.Contains(line, "Traceback (most recent call last)") || frame.MatchString(line):
			inside = true
		case inside:
			inside = !isError
		case i > 0 && warningLine.MatchString(lines[i-1]) && indentOf(line) > 0:
		case !errorLine.MatchString(line) && !warningLine.MatchString(line) && !startsTraceback.MatchString(line):
			kept = append(kept, line)
		}
	}
	return kept
}
