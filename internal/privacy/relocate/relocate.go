// Package relocate rewrites the reporter's absolute paths in code, so that they point into a folder that represents the reporter's /.
package relocate

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/schemas"
)

// Mover knows which of the reporter's folders are mapped below that root folder.
type Mover struct {
	moved      *regexp.Regexp
	normalizer *normalizer
}

var (
	systemFolder = regexp.MustCompile(`^/(usr(/\w+)?|etc|var|opt|dev|proc|sys|home|tmp)$`)
	settingsFile = regexp.MustCompile(`\.(py|ya?ml|json|toml|ini|cfg|conf|gin|env|sh)$`)
)

// MayNamePaths reports whether a bundle's file is code or settings, rather than data to leave as it is.
func MayNamePaths(file schemas.File) bool {
	return file.Kind == schemas.ModuleFile || file.Kind == schemas.DataFile && settingsFile.MatchString(file.Path) && file.Size < 1<<20
}

// Pythons returns the paths by which shell commands may have named the reporter's environment.
func Pythons(d schemas.Description) []string {
	if d.Shell == nil || !path.IsAbs(d.Shell.Prefix) {
		return nil
	}
	prefix := path.Clean(d.Shell.Prefix)
	if prefix != "/" && !systemFolder.MatchString(prefix) {
		return []string{prefix}
	}
	return []string{path.Join(prefix, "bin/python"), path.Join(prefix, "bin/python3")}
}

// New returns a Mover for a bundle's home folder, working folder, files and synthetic files, and for the paths in others.
// With moveTemp, it moves /tmp and /dev/shm too.
func New(d schemas.Description, moveTemp bool, others ...string) Mover {
	folders := slices.Concat([]string{redact.Home, d.WorkDir}, frameworks.HostedFolders(d.WorkDir), others)
	if moveTemp {
		folders = append(folders, "/tmp", "/dev/shm")
	}
	var paths []string
	for _, file := range d.Files {
		paths = append(paths, file.Path)
	}
	for _, standIn := range d.StandIns {
		paths = append(paths, standIn.Name)
	}
	normalizer := newNormalizer(d, paths)
	for _, name := range slices.DeleteFunc(paths, func(name string) bool { return !path.IsAbs(name) }) {
		folders = append(folders, path.Clean(name))
		// Code often joins a name to one of the folders above it.
		for folder := path.Dir(name); folder != "/" && !systemFolder.MatchString(folder); folder = path.Dir(folder) {
			folders = append(folders, folder)
		}
	}
	return Mover{pattern(folders), normalizer}
}

// Of returns a Mover for some local folders.
func Of(folders ...string) Mover { return Mover{moved: pattern(folders)} }

func pattern(folders []string) *regexp.Regexp {
	slices.Sort(folders)
	var tops []string
	for _, folder := range slices.Compact(folders) {
		if folder != "/" && !slices.ContainsFunc(tops, func(top string) bool { return strings.HasPrefix(folder, top+"/") }) {
			tops = append(tops, folder)
		}
	}
	for i, top := range tops {
		tops[i] = regexp.QuoteMeta(strings.ToValidUTF8(top, ""))
	}
	return regexp.MustCompile(`(?:` + strings.Join(tops, "|") + `)(?:[^\pL\pN_.-]|$)`)
}

// NormalizePaths rewrites the Windows or macOS paths in a text to the form that they have in a replay.
func (m Mover) NormalizePaths(text string) string { return m.normalizer.normalize(text, "") }

// Move puts root before each such path in a text.
func (m Mover) Move(text, root string) string {
	text = m.normalizer.normalize(text, root)
	var out strings.Builder
	done := 0
	for _, at := range m.moved.FindAllStringIndex(text, -1) {
		if redact.StartsPath(text, at[0]) {
			out.WriteString(text[done:at[0]] + root)
			done = at[0]
		}
	}
	return out.String() + text[done:]
}
