package relocate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/schemas"
)

// Code from Windows spells paths with drives and backslashes, and there and on macOS in any letter case. Native libraries
// open such a path as it is, so the literals that are paths get the spelling of the bundle's files.

// speller is nil for a bundle from a system that has only one spelling.
type speller struct {
	isWindows, hasInputs bool
	// names has the parts of the bundle's paths, and byLowerCase one of them for each in lower case.
	names       map[string]bool
	byLowerCase map[string]string
}

func newSpeller(d schemas.Description, paths []string) *speller {
	family := d.Fingerprint.OS.Family
	if family != "windows" && family != "darwin" {
		return nil
	}
	s := &speller{isWindows: family == "windows", names: map[string]bool{}, byLowerCase: map[string]string{}}
	s.hasInputs = len(d.StandIns) > 0 || slices.ContainsFunc(d.Files, func(file schemas.File) bool { return file.Kind == schemas.DataFile })
	paths = append(slices.Clone(paths), d.WorkDir, redact.Home, ".", "..")
	for _, standIn := range d.StandIns {
		for _, parts := range inFolder.FindAllSubmatch(standIn.Recipe, -1) {
			paths = append(paths, string(parts[1]))
		}
	}
	for _, path := range paths {
		for name := range strings.SplitSeq(path, "/") {
			s.names[name], s.byLowerCase[strings.ToLower(name)] = true, name
		}
	}
	return s
}

var (
	// inFolder finds the names in a folder's recipe.
	inFolder = regexp.MustCompile(`\[\s*"([^"\\]+)",\s*\{`)
	literal  = regexp.MustCompile(`(?i)(\b[rbuf]{1,2})?(?:"((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)')`)
	// An escape other than a backslash's shows a text, or a path that was already broken for the reporter.
	escape = regexp.MustCompile(`\\['"abfnrtvxNuU0-7]`)
	// A path may follow an option or a scheme.
	onDrive     = regexp.MustCompile(`^(\w+:///|--?[\w-]+=)?([A-Za-z]):(/.*)$`)
	onShare     = regexp.MustCompile(`^//([^/]+)/`)
	separators  = regexp.MustCompile(`/{2,}`)
	hasEnding   = regexp.MustCompile(`[\pL\pN_*}]\.[A-Za-z]\w{0,10}$`)
	isPattern   = regexp.MustCompile(`^[{*%]`)
	inNoPath    = regexp.MustCompile(`[<>|^$:?]`)
	regexpClass = regexp.MustCompile(`\\([dDwWsSbB]([^\pL\pN_-]|$)|\.([^.\\]|$)|[()\[\]+])`)
	hasWord     = regexp.MustCompile(`[\pL\pN][\pL\pN_ -]`)
	// These match the code before and after a literal that joins names, and before one that splits them.
	joinsBefore = regexp.MustCompile(`\+=?\s*$`)
	joinsAfter  = regexp.MustCompile(`^\s*(\+|%|\.join\(|\.format\()`)
	splits      = regexp.MustCompile(`(split|partition|find|index|strip|endswith)\(\s*$`)
	field       = regexp.MustCompile(`\{[^{}]*\}`)
)

// respell rewrites the literals in a text that are paths. It puts root before those on a drive or a share.
func (s *speller) respell(text, root string) string {
	if s == nil {
		return text
	}
	var respelled strings.Builder
	end := 0
	for _, at := range literal.FindAllStringIndex(text, -1) {
		after, _, _ := strings.Cut(text[at[1]:], "\n")
		respelled.WriteString(text[end:at[0]] + s.respellLiteral(text[end:at[0]], text[at[0]:at[1]], after, root))
		end = at[1]
	}
	return respelled.String() + text[end:]
}

func (s *speller) respellLiteral(before, whole, after, root string) string {
	parts := literal.FindStringSubmatch(whole)
	prefix, inside := parts[1], parts[2]+parts[3]
	if !strings.ContainsAny(prefix, "rR") {
		if escape.MatchString(strings.ReplaceAll(inside, `\\`, "")) {
			return whole
		}
		inside = strings.ReplaceAll(inside, `\\`, `\`)
	}
	separates := joinsBefore.MatchString(before) || joinsAfter.MatchString(after) || inside == `\` && splits.MatchString(before) ||
		strings.ContainsAny(prefix, "fF") && field.MatchString(inside)
	path, isPath := s.portable(inside, root, separates)
	if !isPath {
		return whole
	}
	quote := whole[len(whole)-1:]
	return prefix + quote + path + quote
}

// portable returns a literal's value as the bundle spells paths, if it is one. separates says that the code joins or splits with it.
func (s *speller) portable(value, root string, separates bool) (string, bool) {
	hasBackslash, path := strings.Contains(value, `\`), strings.ReplaceAll(value, `\`, "/")
	if hasBackslash && !s.isWindows {
		return "", false
	}
	if parts := onDrive.FindStringSubmatch(path); parts != nil && s.isWindows && (hasBackslash || !strings.HasPrefix(parts[3], "//") || s.isKnown(parts[2])) {
		return parts[1] + root + s.inCase("/"+strings.ToUpper(parts[2])+separators.ReplaceAllString(parts[3], "/")), true
	}
	if parts := onShare.FindStringSubmatch(path); parts != nil && s.isWindows && s.isKnown(parts[1]) {
		return root + s.inCase(path[1:]), true
	}
	if inNoPath.MatchString(field.ReplaceAllString(value, "")) {
		return "", false
	}
	names := slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool {
		return name == "" || isPattern.MatchString(name) && !hasEnding.MatchString(name)
	})
	allKnown := !slices.ContainsFunc(names, func(name string) bool { return !s.isKnown(name) })
	switch {
	case !hasBackslash: // a lone word may be anything
		return s.inCase(path), allKnown && len(names) > 0 && (strings.Contains(path, "/") || hasEnding.MatchString(path))
	case len(names) == 0 || value[0] == '\\' && !hasWord.MatchString(value): // alone, it may be an escape
		return path, separates && s.hasInputs && !strings.Contains(path, "//") && !regexpClass.MatchString(value)
	}
	isPath := allKnown || !regexpClass.MatchString(value) && (s.isKnown(names[0]) || hasEnding.MatchString(path))
	return s.inCase(separators.ReplaceAllString(path, "/")), isPath
}

func (s *speller) isKnown(name string) bool { return s.byLowerCase[strings.ToLower(name)] != "" }

func (s *speller) inCase(path string) string {
	names := strings.Split(path, "/")
	for i, name := range names {
		if !s.names[name] && s.isKnown(name) {
			names[i] = s.byLowerCase[strings.ToLower(name)]
		}
	}
	return strings.Join(names, "/")
}
