package oracle

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/evidence/issuetext"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// reported is the oracle of a failure that is known only from a report's text. It may come from any statement.
type reported struct{ code *trial.Code }

func (o reported) Failure(seen *trial.Observation) *schemas.Failure {
	return exception(o).Failure(seen)
}

func (reported) IsExpectedLimit(*trial.Observation) bool { return false }

func (o reported) Judge(seen *trial.Observation) Judgement {
	got := o.Failure(seen)
	if grounds := o.agreement(got); grounds != "" && MissingInputOf(o.code, got) == (MissingInput{}) {
		return Judgement{Verdict: schemas.Reproduced, Match: schemas.Exact, Failure: got, Reason: grounds}
	}
	return Judgement{Verdict: schemas.Different, Failure: got, Reason: "The code fails with " + describe(got)}
}

// agreement says how a failure matches the report, in a sentence with no full stop. It returns "" if it does not match.
func (o reported) agreement(got *schemas.Failure) string {
	report := o.code.Reported
	// A framework's error may only be wrapping an error about a package that this environment is missing.
	asWritten := report.AsWritten && !missingPackage.MatchString(got.Message)
	for _, e := range report.Errors {
		switch {
		case got.Kind == schemas.Death && (e.Type == got.Type || e.Type == issuetext.Crash && strings.HasPrefix(got.Type, "SIG")):
			return "The process crashes, as the report says"
		case !o.comesFromQuotedLine(e, got):
		case e.IsCut && e.Functions != nil:
			if asWritten && e.Type == got.Type && hasAll(libraryFunctions(got), e.Functions) {
				return "The traceback is the same as in the report, where its end is cut off"
			}
		case !slices.ContainsFunc(chainOf(got), func(f *schemas.Failure) bool { return agrees(e, f) && o.hasLikelyNumbers(e, f, got) }):
		case e.Message != "" || e.Functions != nil:
			return "The error is the same as in the report"
		case e.Type == got.Type && asWritten && !isMisuse(got):
			return "The report gives only the error's type, which is the same"
		}
	}
	namesOtherError := slices.ContainsFunc(report.Errors, func(e issuetext.Error) bool {
		return !e.IsCut && (e.Type != got.Type || e.Message != "" || e.Functions != nil)
	})
	switch {
	case got.Kind != schemas.Exception:
	case !namesOtherError && timesQuoted(report.Text, got.Message) > o.timesInCode(got.Message):
		return "The report quotes the error's message"
	case report.Errors == nil && asWritten && IsOwnAssertion(got):
		return "The report names no error, and its own assertion fails"
	}
	if report.Errors == nil && asWritten && report.AnyError {
		return "The script names no error, so the error that it fails with is treated as the bug"
	}
	return ""
}

func hasAll(list, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(each string) bool { return !slices.Contains(list, each) })
}

// quotedLines returns the source lines of a reported traceback that also occur in the code.
func (o reported) quotedLines(e issuetext.Error) []string {
	return slices.DeleteFunc(slices.Clone(e.Lines), func(line string) bool {
		return !slices.ContainsFunc(o.code.Cells, func(cell schemas.Cell) bool { return HasLine(cell.Source, line) })
	})
}

// HasLine reports whether code contains a line that makes a call, ignoring indentation and comments.
func HasLine(code, line string) bool {
	bare := func(line string) string {
		line, _, _ = strings.Cut(line, "#")
		return strings.TrimSpace(line)
	}
	return strings.Contains(line, "(") && slices.ContainsFunc(strings.Split(code, "\n"), func(each string) bool { return bare(each) == bare(line) })
}

// comesFromQuotedLine is false for a failure before the reporter's failing line, such as in an example that is there for comparison.
func (o reported) comesFromQuotedLine(e issuetext.Error, got *schemas.Failure) bool {
	lines := o.quotedLines(e)
	if len(lines) == 0 {
		return true
	}
	// The reporter's Python may have shown another line of the same statement.
	const longestStatement = 20
	for _, frame := range got.Outermost().Frames {
		if frame.Cell < 1 || frame.Cell > len(o.code.Cells) {
			continue
		}
		source := strings.Split(o.code.Cells[frame.Cell-1].Source, "\n")
		first := min(max(cmp.Or(frame.Statement, frame.Line), 1), len(source))
		last := first
		for last < len(source) && last < first+longestStatement && continuesStatement.MatchString(source[last]) {
			last++
		}
		if slices.ContainsFunc(lines, func(line string) bool { return HasLine(strings.Join(source[first-1:last], "\n"), line) }) {
			return true
		}
	}
	return o.isInLastStatement(got)
}

var continuesStatement = regexp.MustCompile(`^[\s)\]}]`)

func (o reported) isInLastStatement(got *schemas.Failure) bool {
	report, frames := o.code.Reported, got.Outermost().Frames
	at := slices.IndexFunc(frames, func(f schemas.Frame) bool { return f.Cell == got.Cell })
	return got.Cell > report.LastCell || got.Cell == report.LastCell && at >= 0 && frames[at].Line >= report.LastLine
}

// hasLikelyNumbers lets a message's numbers differ from the reported ones only if no other statement can be meant, or if the data
// is random. People often paste the traceback from their real data below a small example.
func (o reported) hasLikelyNumbers(e issuetext.Error, candidate, got *schemas.Failure) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(candidate.Message), "\n")
	a, b := digits.FindAllString(normalize(e.Message), -1), digits.FindAllString(normalize(first), -1)
	shared := min(len(a), len(b))
	return slices.Equal(a[:shared], b[:shared]) || len(o.quotedLines(e)) > 0 || o.isInLastStatement(got) ||
		slices.ContainsFunc(o.code.Cells, func(cell schemas.Cell) bool { return strings.Contains(cell.Source, "rand") })
}

var digits = regexp.MustCompile(`\d+`)

// libraryFunctions returns the library functions in a failure's traceback, outermost first.
func libraryFunctions(failure *schemas.Failure) (functions []string) {
	for _, frame := range failure.Frames {
		if !trial.IsUsers(frame) {
			functions = append(functions, frame.Function[strings.LastIndexByte(frame.Function, '.')+1:])
		}
	}
	return functions
}

var missingPackage = regexp.MustCompile(`(?i)no module named|not installed|optional dependency|pip install|compiler .*not found|no working .*compiler`)

var asserts = regexp.MustCompile(`^(assert\b|[\w.]*\bassert_?\w*\()`)

var aboutMachine = regexp.MustCompile(`\b(os\.name|platform|version(_info)?|__version__|is_available|device_count|list_physical_devices)\b`)

// IsOwnAssertion reports whether an assertion in the reporter's code failed. Assertions about the machine or a version do not count.
func IsOwnAssertion(got *schemas.Failure) bool {
	line := innermost(slices.DeleteFunc(slices.Clone(got.Frames), func(f schemas.Frame) bool { return !trial.IsUsers(f) })).Code
	return got.Type == "AssertionError" && asserts.MatchString(line) && !aboutMachine.MatchString(line)
}

// chainOf returns a failure with its wrappers and its causes. A reporter may quote any of them.
func chainOf(failure *schemas.Failure) []*schemas.Failure {
	chain := []*schemas.Failure{failure}
	for i := range failure.Wrappers {
		chain = append(chain, &failure.Wrappers[i])
	}
	for _, cause := range failure.Causes {
		chain = append(chain, &schemas.Failure{Type: cause.Type, Message: cause.Message, Frames: cause.Frames})
	}
	return chain
}

// agrees reports whether a failure matches every detail that a report gives about an error.
func agrees(e issuetext.Error, got *schemas.Failure) bool {
	if e.Type != got.Type {
		return false
	}
	functions := libraryFunctions(got)
	inRun := func(function string) bool { return slices.Contains(functions, function) }
	// Python's own messages, such as "list index out of range", are the same wherever they come from.
	isOwnMessage := strings.HasPrefix(innermost(got.Frames).Code, "raise ") && !trial.IsUsers(innermost(got.Frames))
	if e.Functions != nil && !slices.ContainsFunc(e.Functions, inRun) && !isOwnMessage {
		return false
	}
	lines := slices.DeleteFunc(strings.Split(got.Message, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	switch {
	case e.Message == "":
		return e.Functions == nil || inRun(e.Functions[len(e.Functions)-1])
	case len(lines) == 0 || !sameStart(e.Message, lines[0]):
		return false
	}
	// A framework's first line may only say where the error occurred, with the real error on the next line.
	return e.Detail == "" || len(lines) == 1 || !announcesError.MatchString(lines[0]) || sameStart(e.Detail, lines[1])
}

var (
	announcesError = regexp.MustCompile(`:\s*$|Exception encountered when`)
	wordOrSign     = regexp.MustCompile(`[\pL\pN_]+|[<>=!+*/-]+`)
)

// wordsOf returns a message without its punctuation, case and numbers, which change as people retype it and run it on other data.
func wordsOf(message string) []string {
	return wordOrSign.FindAllString(strings.ToLower(withoutNumbers(message)), -1)
}

// sameStart reports whether one message starts with the other. People truncate messages, and add their own text after them.
func sameStart(reported, got string) bool {
	const enough = 3
	a, b := wordsOf(reported), wordsOf(got)
	// A message that is only a key ends with its quote.
	if key := quotedValue.FindString(reported); key != "" && strings.HasPrefix(reported, key) && quotedValue.FindString(got) == got {
		return slices.Equal(wordsOf(key), b)
	}
	shared := min(len(a), len(b))
	return slices.Equal(a[:shared], b[:shared]) && (shared >= enough || shared == len(b) && (shared > 0 || len(a) == 0))
}

// timesQuoted counts how often a text quotes a message. It is zero for a message that is too short to be distinctive.
func timesQuoted(text, message string) int {
	const enough = 5
	first, rest, _ := strings.Cut(strings.TrimSpace(message), "\n")
	if announcesError.MatchString(first) && rest != "" {
		first, _, _ = strings.Cut(strings.TrimSpace(rest), "\n")
	}
	words := wordsOf(first)
	words = words[:min(len(words), 2*enough)] // people quote its start
	if len(words) < enough {
		return 0
	}
	return strings.Count(strings.Join(wordsOf(text), " "), strings.Join(words, " "))
}

func (o reported) timesInCode(message string) (times int) {
	for _, cell := range o.code.Cells {
		times += timesQuoted(cell.Source, message)
	}
	return times
}

// isMisuse reports whether Python itself raised an error in the reporter's code, as it does for an API that this release does not have.
func isMisuse(got *schemas.Failure) bool {
	return trial.IsUsers(innermost(got.Frames)) && slices.Contains([]string{"TypeError", "AttributeError", "ImportError", "SyntaxError"}, got.Type)
}
