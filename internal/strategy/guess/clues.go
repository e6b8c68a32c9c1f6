package guess

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Clue is something in a package's files that a failure depends on.
type Clue struct {
	// Module is the dotted name of a module, whose owner is the package.
	Module string
	Files  []string
	// Name is set if the clue is the definition of the missing name itself, rather than a weaker sign.
	Name string
	// against returns a function that tests whether another release differs from the captured one, or nil if there is nothing to look for.
	against func(captured *wheel) func(other *wheel) bool
}

var (
	missingInModule = regexp.MustCompile(`module '([\w.]+)' has no attribute '(\w+)'`)
	missingImport   = regexp.MustCompile(`cannot import name '(\w+)' from (?:partially initialized module )?'([\w.]+)'`)
	missingInClass  = regexp.MustCompile(`'(?:[\w.]+\.)?(\w+)' (?:object )?has no attribute '(\w+)'`)
	refusedKeyword  = regexp.MustCompile(`(\w+)\(\) got an unexpected keyword argument '(\w+)'`)
	missingModule   = regexp.MustCompile(`No module named '([\w.]+)'`)
)

// Clues returns a failure's clues, the most reliable first.
func Clues(failure *schemas.Failure) []Clue {
	text := failure.Message
	for _, cause := range failure.Causes {
		text += "\n" + cause.Message
	}
	var sure, loose []Clue
	missing := func(name string, files []string) {
		sure, loose = append(sure, definition(name, files)), append(loose, mention(name, files))
	}
	if parts := missingModule.FindStringSubmatch(text); parts != nil {
		sure = append(sure, module(parts[1]))
	}
	if parts := missingImport.FindStringSubmatch(text); parts != nil {
		sure = append(sure, module(parts[2]+"."+parts[1]))
		missing(parts[1], filesOf(parts[2]))
	}
	if parts := missingInModule.FindStringSubmatch(text); parts != nil {
		missing(parts[2], filesOf(parts[1]))
	} else if parts := missingInClass.FindStringSubmatch(text); parts != nil {
		for _, files := range definedIn(failure, parts[1]) {
			missing(parts[2], files)
		}
	}
	if parts := refusedKeyword.FindStringSubmatch(text); parts != nil {
		for _, files := range definedIn(failure, "") {
			sure = append(sure, keyword(parts[1], parts[2], files))
		}
	}
	if frames := failure.Frames; len(frames) > 0 && !trial.IsUsers(frames[len(frames)-1]) {
		sure = append(sure, raising(frames[len(frames)-1], failure.Message))
	}
	return append(sure, loose...)
}

// IsMissingName reports whether a failure is about a missing module, attribute or keyword argument.
func IsMissingName(failure *schemas.Failure) bool {
	patterns := []*regexp.Regexp{missingInModule, missingImport, missingInClass, refusedKeyword, missingModule}
	return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(failure.Message) })
}

func filesOf(module string) []string {
	name := modulePath(module)
	return []string{name + ".py", name + "/__init__.py", name + "/__init__.pyi"}
}

// definedIn returns the files that define name, or any name if it is "", grouped by top-level module.
func definedIn(failure *schemas.Failure, name string) (lists [][]string) {
	top := func(file string) string { return strings.Split(file, "/")[0] }
	for _, each := range failure.Definitions {
		for _, file := range each.Files {
			at := slices.IndexFunc(lists, func(list []string) bool { return top(list[0]) == top(file) })
			switch {
			case name != "" && each.Name != name:
			case at < 0:
				lists = append(lists, []string{file})
			case !slices.Contains(lists[at], file):
				lists[at] = append(lists[at], file)
			}
		}
	}
	return lists
}

// ModuleOf returns the dotted name of a library's file.
func ModuleOf(file string) string {
	return strings.ReplaceAll(strings.TrimSuffix(file, ".py"), "/", ".")
}

func module(name string) Clue {
	return Clue{Module: name, Name: name, against: func(captured *wheel) func(*wheel) bool {
		if captured.hasModule(name) {
			return nil
		}
		return func(other *wheel) bool { return other.hasModule(name) }
	}}
}

// counted is the clue that a release has more occurrences of something than the captured one.
// It counts them, since unrelated things in a file may have the same name.
func counted(name string, files []string, count func(text string) int) Clue {
	return Clue{Module: ModuleOf(files[0]), Files: files, Name: name, against: func(captured *wheel) func(*wheel) bool {
		own := count(captured.text(files))
		return func(other *wheel) bool { return count(other.text(files)) > own }
	}}
}

// countLines counts the lines that contain a word and match a pattern.
func countLines(text, word string, pattern *regexp.Regexp) (count int) {
	for line := range strings.Lines(text) {
		if strings.Contains(line, word) && pattern.MatchString(strings.TrimSpace(line)) {
			count++
		}
	}
	return count
}

func definition(name string, files []string) Clue {
	forms := `^(def|class) NAME\b|^(self\.|\w+ = )?NAME *(:.*|=[^=].*)$|^(from \S+ )?import .*\bNAME\b|^(\w+, )*NAME(, \w+)*[,)]$`
	pattern := regexp.MustCompile(strings.ReplaceAll(forms, "NAME", name))
	return counted(name, files, func(text string) int { return countLines(text, name, pattern) })
}

// mention is the clue for a name that is defined by a star import or by setattr, and so appears only in a list or a docstring.
func mention(name string, files []string) Clue {
	pattern := regexp.MustCompile(`\b` + name + `\b`)
	return Clue{Module: ModuleOf(files[0]), Files: files, against: func(captured *wheel) func(*wheel) bool {
		if countLines(captured.text(files), name, pattern) > 0 {
			return nil
		}
		return func(other *wheel) bool { return countLines(other.text(files), name, pattern) > 0 }
	}}
}

// keyword counts the signatures that take a keyword, and the decorators that still accept it under its old name.
func keyword(function, name string, files []string) Clue {
	parameter := regexp.MustCompile(`[(,]\s*` + name + `\s*[=:,)]`)
	renamed := regexp.MustCompile(`(?i)^@.*(deprecat|renam).*["']` + name + `["']`)
	return counted(name, files, func(text string) int {
		count := countLines(text, name, renamed)
		for _, rest := range strings.Split(text, "def "+function+"(")[1:] {
			signature, _, _ := strings.Cut(rest, ":\n")
			if parameter.MatchString("(" + signature) {
				count++
			}
		}
		return count
	})
}

// distinctive is the length from which a text is unlikely to be in a file by accident.
const distinctive = 24

// raising is the clue that a release does not contain the message's text or, if the file does not quote that text, the raise statement.
func raising(frame schemas.Frame, message string) Clue {
	return missingText(frame.File, func(own string) string {
		if quote := longestQuote(message, own); len(quote) >= distinctive {
			return quote
		}
		return raiseIn(frame)
	})
}

// Refusal returns the clue for a __getattr__ that raises for a name. In older releases it may have provided that name, with a warning.
func Refusal(failure *schemas.Failure) (Clue, bool) {
	if len(failure.Frames) == 0 {
		return Clue{}, false
	}
	frame := failure.Frames[len(failure.Frames)-1]
	return missingText(frame.File, func(string) string { return raiseIn(frame) }), frame.Function == "__getattr__"
}

// raiseIn returns the start of a frame's raise statement, or "". It omits the later arguments, which vary between releases.
func raiseIn(frame schemas.Frame) string {
	if !strings.HasPrefix(frame.Code, "raise ") {
		return ""
	}
	start, _, _ := strings.Cut(frame.Code, ",")
	return strings.TrimRight(start, ")")
}

// missingText is the clue that a release's file does not contain some text, which pick selects from the captured release's file.
func missingText(file string, pick func(own string) string) Clue {
	files := []string{file}
	return Clue{Module: ModuleOf(file), Files: files, against: func(captured *wheel) func(*wheel) bool {
		own := captured.text(files)
		sought := pick(own)
		if len(sought) < distinctive || !strings.Contains(own, sought) {
			return nil
		}
		return func(other *wheel) bool {
			text := other.text(files)
			return text != "" && !strings.Contains(text, sought)
		}
	}}
}

// longestQuote returns the longest phrase from the start of a message that text contains.
// Phrases have at most five words, since another release may break a string literal's lines elsewhere.
func longestQuote(message, text string) (longest string) {
	const maxWords, maxRun = 40, 5
	words := strings.Fields(message)
	words = words[:min(len(words), maxWords)]
	for from := range words {
		for to := from + 1; to <= min(from+maxRun, len(words)); to++ {
			run := strings.Join(words[from:to], " ")
			if !strings.Contains(text, run) {
				break
			}
			if len(run) > len(longest) {
				longest = run
			}
		}
	}
	return longest
}
