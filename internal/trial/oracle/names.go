package oracle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

var (
	// missingPatterns find the name that an error is about. For a module or a file, they capture the last component.
	missingPatterns = []*regexp.Regexp{
		regexp.MustCompile(`No module named '(?:\w+\.)*(\w+)'`),
		regexp.MustCompile(`(?:cannot import name|has no attribute|unexpected keyword argument) '(\w+)'`),
		regexp.MustCompile(`name '(\w+)' is not defined`),
		regexp.MustCompile(`No such file or directory: b?'(?:[^']*[/\\])?([^'/\\]+)'`),
		regexp.MustCompile(`^KeyError: (?:(-?\d+)$|[^']*'([^'\s]+)')`),
	}
	// choices matches the part of a KeyError's message that lists the existing keys.
	choices = regexp.MustCompile(`(?is)[\s,.;:(]+(available|valid|supported|possible|known|choose|(one|any) of|did you mean)\s.*`)
	// randomName matches a name that differs in every run.
	randomName = regexp.MustCompile(`tmp\w{8}|[0-9a-f]{8}|\d{5}|\d\d[-:]\d\d[-:]\d\d`)
)

// sameMissingName reports whether two failures can be about the same missing module, attribute, key or file.
func sameMissingName(captured, got *schemas.Failure) bool {
	if !namesAgree(errorText(captured), errorText(got)) {
		return false
	}
	return len(captured.Causes) == 0 || len(got.Causes) == 0 || namesAgree(errorText(root(captured)), errorText(root(got)))
}

// missSameSymbol reports whether two failures are about the same missing module, attribute or keyword, which different data cannot cause.
func missSameSymbol(captured, got *schemas.Failure) bool {
	name := missingName(errorText(captured))
	return name != "" && name == missingName(errorText(got)) && captured.Type != "KeyError"
}

func errorText(failure *schemas.Failure) string { return failure.Type + ": " + failure.Message }

// namesAgree reports whether two messages are about the same missing name. Releases word such errors differently, so
// if only one message has a known form, the other only has to mention the name.
func namesAgree(a, b string) bool {
	inA, inB := missingName(a), missingName(b)
	if inA != "" && inB != "" {
		return inA == inB
	}
	return (mentions(b, inA) || quotes.HasPlaceholder(b)) && (mentions(a, inB) || quotes.HasPlaceholder(a))
}

// missingNameIsMasked reports whether a failure is about a missing key, attribute or file whose name is masked.
func missingNameIsMasked(failure *schemas.Failure) bool {
	return slices.ContainsFunc(missingPatterns, func(pattern *regexp.Regexp) bool {
		parts := pattern.FindStringSubmatch(errorText(failure))
		return parts != nil && quotes.HasPlaceholder(parts[len(parts)-1])
	})
}

// codeMentions reports whether a name occurs in a cell or in the captured traceback. Numbers do not count, since any code has them.
func codeMentions(code *trial.Code, name string) bool {
	return strings.Trim(name, "-0123456789") != "" && (slices.ContainsFunc(code.Cells, func(cell schemas.Cell) bool { return mentions(cell.Code, name) }) ||
		slices.ContainsFunc(code.Failure.Frames, func(frame schemas.Frame) bool { return mentions(frame.Code, name) }))
}

func missingName(text string) string {
	if strings.HasPrefix(text, "KeyError: ") {
		text = choices.ReplaceAllString(text, "")
	}
	for _, pattern := range missingPatterns {
		parts := pattern.FindStringSubmatch(text)
		for i := 1; i < len(parts); i++ {
			if parts[i] != "" && !randomName.MatchString(parts[i]) && !quotes.HasPlaceholder(parts[i]) {
				return parts[i]
			}
		}
	}
	return ""
}

func mentions(text, name string) bool {
	word, err := regexp.Compile(`(^|\W)` + regexp.QuoteMeta(name) + `(\W|$)`)
	return name == "" || err == nil && word.MatchString(text)
}
