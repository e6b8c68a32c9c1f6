package oracle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/schemas"
)

// Headline formats a failure as one line.
func Headline(failure *schemas.Failure) string {
	first, _, _ := strings.Cut(strings.TrimSpace(ansi.Strip(failure.Message)), "\n")
	return strings.TrimSuffix(failure.Type+": "+ansi.Truncate(first, 200, "…"), ": ")
}

// describe is Headline, plus the last error output if the failure is only an exit status.
func describe(failure *schemas.Failure) string {
	if last := lastError(failure); isStatus(failure) && last != "" {
		return Headline(failure) + ", after printing: " + ansi.Truncate(strings.ReplaceAll(last, "\n", " "), 200, "…")
	}
	return Headline(failure)
}

// sameMessage reports whether two messages differ only in what changes from run to run, and in what is masked.
func sameMessage(a, b string) bool {
	if a == b {
		return true
	}
	return normalize(a) == normalize(b) || fitsMasked(a, b) || fitsMasked(b, a)
}

// maskedPath matches a path with a placeholder in it, which may stand for any number of folders.
var maskedPath = regexp.MustCompile(`(?:[A-Za-z]:)?(?:[\w.+@~-]*[\\/])+[\w.+@~-]*(zqtext[a-j]+)[\w.+@~\\/-]*`)

// fitsMasked reports whether masking a message could have produced the masked one. It is false if so
// few words are left unmasked that any message would fit.
func fitsMasked(masked, message string) bool {
	masked = normalize(maskedPath.ReplaceAllString(masked, "$1"))
	return quotes.IsMasked(masked) && !isMostlyMasked(masked) && quotes.Pattern(masked)(normalize(message))
}

func isMostlyMasked(message string) bool {
	const leastWords = 2
	isMasked := func(word string) bool { return quotes.HasPlaceholder(word) || numbers.FindString(word) == word }
	return quotes.IsMasked(message) && len(slices.DeleteFunc(word.FindAllString(message, -1), isMasked)) < leastWords
}

// noise lists what varies between two runs of the same failure, in the order in which it is removed.
var noise = []struct {
	pattern *regexp.Regexp
	with    string
}{
	// TensorFlow quotes the stack that defined a node, which in a kernel starts with the kernel's own frames.
	{regexp.MustCompile(`(?m)^\s*File "[^"\n]*", line \d+, in .*\n(?: {4,}\S.*\n)?`), ""},
	{regexp.MustCompile(`^(?:\d{4}-\d\d-\d\d |[IWEF]\d{4} )\d\d:\d\d:[\d.]+:?(?: +\d+)?`), ""},
	{regexp.MustCompile(`\b0x[0-9a-fA-F]{5,}\b`), "ADDRESS"},
	{regexp.MustCompile(`(?:[A-Za-z]:)?(?:[\\/]+[\w.+@~-]+){2,}[\\/]?(?::\d+)?|<(?:cell |ipython-input-)[\w-]+>`), "PATH"},
	{regexp.MustCompile(`\b(tmp)[a-z0-9_]{8}\b`), "$1"},
	{regexp.MustCompile(`(?i)\b(pid|process|thread|port)([ =:(s)]*)\d+`), "$1$2"},
	{regexp.MustCompile(`([A-Za-z])(?:_\d+)+\b`), "$1"},
	{regexp.MustCompile(`\s+`), " "},
}

// unordered matches a set, or a list of name=value attributes.
var unordered = regexp.MustCompile(`\{[^{}]*,[^{}]*\}|\[\w+=(?:[^\[\]]|\[[^\[\]]*\])*\]`)

func normalize(message string) string {
	message = ansi.Strip(message)
	for _, n := range noise {
		message = n.pattern.ReplaceAllString(message, n.with)
	}
	return strings.TrimSpace(unordered.ReplaceAllStringFunc(message, func(list string) string {
		items := strings.Split(list[1:len(list)-1], ", ")
		slices.Sort(items)
		return "[" + strings.Join(items, ", ") + "]"
	}))
}

// oneNumber includes the trailing dot that numpy prints after a whole float, but not the dot of a file extension.
const oneNumber = `\d+(\.\d+)*(\.?e[-+]?\d+|\.\B)?`

var (
	numbers = regexp.MustCompile(`(?i)[-+]?(\b(nan|inf)\b|` + oneNumber + `)([\s,.]+[-+]?` + oneNumber + `)*`)
	// syntheticWords matches the words in synthetic data. Short ones are recognized only by their quotes
	// or, when concatenated, by their padding.
	syntheticWords = regexp.MustCompile(`(zq[a-z]*[\s,'"]*)+|\b([a-y]{1,3}z+){2,}\b|['"][a-y][a-z]{0,3}['"]`)
)

// withoutNumbers returns a normalized message with 0 for each list of numbers, masked or not.
func withoutNumbers(message string) string {
	return numbers.ReplaceAllString(normalize(quotes.ZeroMaskedNumbers(message)), "0")
}

// sameIgnoringValues reports whether two messages differ only in the numbers and words that they quote from the data.
func sameIgnoringValues(captured, got string) bool {
	captured, got = withoutNumbers(captured), withoutNumbers(got)
	fits := func(template, text string) bool {
		parts := syntheticWords.Split(template, 200)
		for i := range parts {
			parts[i] = regexp.QuoteMeta(strings.ToValidUTF8(parts[i], ""))
		}
		pattern, err := regexp.Compile(`(?s)^` + strings.Join(parts, ".*") + `$`)
		return err == nil && pattern.MatchString(text)
	}
	return captured == got || fits(got, captured) || fits(captured, got)
}

// template matches a line that raises with a fixed text into which values are formatted.
var template = regexp.MustCompile(`^raise \w[\w.]*\(f?['"][^'"]*\pL+ \pL+.*(\{.*\}|['"] *%|\.format\()`)

// sameTemplate reports whether two messages come from one such line, so that only the values in them can differ.
func sameTemplate(captured, got *schemas.Failure) bool {
	a, b := innermost(captured.Frames), innermost(got.Frames)
	return a.Code == b.Code && a.Function == b.Function && template.MatchString(a.Code) && !embedsError.MatchString(a.Code)
}

// sameAssertion reports whether two of pytest's assertions agree but for their values. The diff below the first line is all data.
func sameAssertion(captured, got *schemas.Failure) bool {
	a, _, _ := strings.Cut(captured.Message, "\n")
	b, _, _ := strings.Cut(got.Message, "\n")
	return strings.HasPrefix(a, "assert ") && sameRaiser(captured, got) && sameIgnoringValues(a, b)
}

// embedsError matches the variable names with which such a line embeds another error, which could be any error.
var embedsError = regexp.MustCompile(`(?i)\b(e|ex|\w*(exc|err|msg|message|reason|cause|detail)\w*)\b[!)}]`)

var word = regexp.MustCompile(`[\pL\pN_]+`)

// isRewording reports whether the first lines of two messages mean the same: one extends the other, or nearly all words match.
func isRewording(a, b string) bool {
	const leastWords, share, most = 3, 0.8, 60
	words := func(message string) []string {
		first, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
		return word.FindAllString(strings.ToLower(withoutNumbers(first)), most)
	}
	short, long := words(a), words(b)
	if len(short) > len(long) {
		short, long = long, short
	}
	if slices.Equal(short, long[:len(short)]) && (len(short) >= leastWords || len(short) == len(long)) {
		return true
	}
	shared, rest := 0, slices.Clone(long)
	for _, each := range short {
		if at := slices.Index(rest, each); at >= 0 {
			shared, rest = shared+1, slices.Delete(rest, at, at+1)
		}
	}
	return float64(shared) >= share*float64(len(long))
}

// EqualNormalized reports whether two messages differ only in what changes from run to run, such as paths and addresses.
func EqualNormalized(a, b string) bool { return normalize(a) == normalize(b) }
