// Package diagnose names the likely cause of a failure.
// A rule applies only if the failure itself points to its cause: a mismatch that did no harm is not reported.
package diagnose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/hashicorp/go-version"

	"github.com/reprobox/reprobox/schemas"
)

// Facts are what the rules read.
type Facts struct {
	*schemas.Description
	// Logs is the end of stderr.
	Logs string
	// Environment holds the environment variables at the time of the failure, including changes that cells made.
	Environment map[string]string
	// OOMKilled is set if the out-of-memory killer killed a process in the dead process's control group.
	OOMKilled bool
}

// errorText returns the text of the failure and its causes.
func (f Facts) errorText() string {
	text := f.Failure.Type + ": " + f.Failure.Message
	for _, cause := range f.Failure.Causes {
		text += "\n" + cause.Type + ": " + cause.Message
	}
	return ansi.Strip(text)
}

// Run applies every rule.
func Run(facts Facts) []schemas.Diagnosis {
	found := []schemas.Diagnosis{}
	for _, rule := range []func(Facts) *schemas.Diagnosis{
		noGPU, driverTooOld, unsupportedGPU, libraryMismatch, outOfMemory, numpyABI, kerasMismatch, staleImport, metalCheck, NotInstalled,
	} {
		if diagnosis := rule(facts); diagnosis != nil {
			found = append(found, *diagnosis)
		}
	}
	return found
}

// lineWith returns the first line of a text that a pattern matches, cut to a readable length.
func lineWith(pattern *regexp.Regexp, text string) string {
	at := pattern.FindStringIndex(text)
	if at == nil {
		return ""
	}
	start := max(strings.LastIndexByte(text[:at[0]], '\n')+1, at[0]-60)
	line, _, _ := strings.Cut(text[start:], "\n")
	return ansi.Truncate(strings.ToValidUTF8(strings.TrimSpace(line), ""), 140, "…")
}

// numbers returns a version's major, minor and patch numbers, or false if the text is not a version.
func numbers(text string) ([]int, bool) {
	parsed, err := version.NewVersion(leadingNumbers.FindString(text))
	if err != nil {
		return nil, false
	}
	return parsed.Segments(), true
}

var leadingNumbers = regexp.MustCompile(`^\d+(\.\d+){0,2}`)

// used returns the first package that has one of the names and that the code needs, or nil.
func (f Facts) used(names ...string) *schemas.Package {
	for _, p := range f.Packages {
		if p.Use != "" && slices.Contains(names, p.Name) {
			return &p
		}
	}
	return nil
}

// involves reports whether the failure's frames or text name one of the modules.
func (f Facts) involves(modules ...string) bool {
	frames := f.Failure.Frames
	for _, cause := range f.Failure.Causes {
		frames = slices.Concat(frames, cause.Frames)
	}
	return slices.ContainsFunc(modules, func(module string) bool {
		top, _, _ := strings.Cut(module, ".")
		return regexp.MustCompile(`\b`+regexp.QuoteMeta(module)+`\b`).MatchString(f.errorText()) || slices.ContainsFunc(frames, func(frame schemas.Frame) bool {
			return strings.HasPrefix(frame.File, top+"/") || frame.File == top+".py"
		})
	})
}
