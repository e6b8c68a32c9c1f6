package relocate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/schemas"
)

// Code from Windows writes paths with drive letters and backslashes, and code from Windows or macOS may use any letter case.
// Native libraries open such a path exactly as written, so string literals that are paths are rewritten to match the bundle's files.

// normalizer is nil for a bundle from any other system, whose paths need no rewriting.
type normalizer struct {
	isWindows, hasInputs bool
	// names holds the components of the bundle's paths, and byLowerCase maps each lower-case form to one of them.
	names       map[string]bool
	byLowerCase map[string]string
}

func newNormalizer(d schemas.Description, paths []string) *normalizer {
	family := d.Fingerprint.OS.Family
	if family != "windows" && family != "darwin" {
		return nil
	}
	n := &normalizer{isWindows: family == "windows", names: map[string]bool{}, byLowerCase: map[string]string{}}
	n.hasInputs = len(d.StandIns) > 0 || slices.ContainsFunc(d.Files, func(file schemas.File) bool { return file.Kind == schemas.DataFile })
	paths = append(slices.Clone(paths), d.WorkDir, redact.Home, ".", "..")
	for _, standIn := range d.StandIns {
		for _, parts := range inFolder.FindAllSubmatch(standIn.Recipe, -1) {
			paths = append(paths, string(parts[1]))
		}
	}
	for _, path := range paths {
		for name := range strings.SplitSeq(path, "/") {
			n.names[name], n.byLowerCase[strings.ToLower(name)] = true, name
		}
	}
	return n
}

var (
	// inFolder finds the names in a folder's recipe.
	inFolder = regexp.MustCompile(`\[\s*"([^"\\]+)",\s*\{`)
	literal  = regexp.MustCompile(`(?i)(\b[rbuf]{1,2})?(?:"((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)')`)
	// An escape other than \\ means that the literal is text, or a path that was already broken for the reporter.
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
	// These match the code before and after a literal that is used to join paths, and before a literal that is used to split them.
	joinsBefore = regexp.MustCompile(`\+=?\s*$`)
	joinsAfter  = regexp.MustCompile(`^\s*(\+|%|\.join\(|\.format\()`)
	splits      = regexp.MustCompile(`(split|partition|find|index|strip|endswith)\(\s*$`)
	field       = regexp.MustCompile(`\{[^{}]*\}`)
)

// normalize rewrites the literals in a text that are paths. It puts root before the paths on a drive or a network share.
func (n *normalizer) normalize(text, root string) string {
	if n == nil {
		return text
	}
	var normalized strings.Builder
	end := 0
	for _, at := range literal.FindAllStringIndex(text, -1) {
		after, _, _ := strings.Cut(text[at[1]:], "\n")
		normalized.WriteString(text[end:at[0]] + n.normalizeLiteral(text[end:at[0]], text[at[0]:at[1]], after, root))
		end = at[1]
	}
	return normalized.String() + text[end:]
}

func (n *normalizer) normalizeLiteral(before, whole, after, root string) string {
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
	path, isPath := n.portable(inside, root, separates)
	if !isPath {
		return whole
	}
	quote := whole[len(whole)-1:]
	return prefix + quote + path + quote
}

// portable returns a literal's value in the bundle's path format, and whether the literal is a path.
// separates means that the code joins or splits strings with the literal.
func (n *normalizer) portable(value, root string, separates bool) (string, bool) {
	hasBackslash, path := strings.Contains(value, `\`), strings.ReplaceAll(value, `\`, "/")
	if hasBackslash && !n.isWindows {
		return "", false
	}
	if parts := onDrive.FindStringSubmatch(path); parts != nil && n.isWindows && (hasBackslash || !strings.HasPrefix(parts[3], "//") || n.isKnown(parts[2])) {
		return parts[1] + root + n.inCase("/"+strings.ToUpper(parts[2])+separators.ReplaceAllString(parts[3], "/")), true
	}
	if parts := onShare.FindStringSubmatch(path); parts != nil && n.isWindows && n.isKnown(parts[1]) {
		return root + n.inCase(path[1:]), true
	}
	if inNoPath.MatchString(field.ReplaceAllString(value, "")) {
		return "", false
	}
	names := slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool {
		return name == "" || isPattern.MatchString(name) && !hasEnding.MatchString(name)
	})
	allKnown := !slices.ContainsFunc(names, func(name string) bool { return !n.isKnown(name) })
	switch {
	case !hasBackslash: // a lone word may be anything
		return n.inCase(path), allKnown && len(names) > 0 && (strings.Contains(path, "/") || hasEnding.MatchString(path))
	case len(names) == 0 || value[0] == '\\' && !hasWord.MatchString(value): // alone, it may be an escape
		return path, separates && n.hasInputs && !strings.Contains(path, "//") && !regexpClass.MatchString(value)
	}
	isPath := allKnown || !regexpClass.MatchString(value) && (n.isKnown(names[0]) || hasEnding.MatchString(path))
	return n.inCase(separators.ReplaceAllString(path, "/")), isPath
}

func (n *normalizer) isKnown(name string) bool { return n.byLowerCase[strings.ToLower(name)] != "" }

func (n *normalizer) inCase(path string) string {
	names := strings.Split(path, "/")
	for i, name := range names {
		if !n.names[name] && n.isKnown(name) {
			names[i] = n.byLowerCase[strings.ToLower(name)]
		}
	}
	return strings.Join(names, "/")
}
