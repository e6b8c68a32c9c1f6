package trial

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
)

// Source is code that has to be built: a folder, or a revision of a repository.
type Source struct {
	// Name is the package's name, and may be empty until the source has been built. Extras includes its brackets.
	Name, Extras string
	// Folder is set for a source that is built as it is on disk. Address, Revision and Subfolder are then empty.
	Folder                       string
	Address, Revision, Subfolder string
}

var (
	gitRequirement = regexp.MustCompile(`^\s*(?:([\w.-]+)\s*(\[[\w.,\s-]+\])?\s*@\s*)?git\+(\w+://[^/]*)([^@#]*)(?:@([^#\s]+))?(?:#(\S*))?\s*$`)
	commitID       = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// parseSource reports whether a --with value is a source. A folder must be written as a path, such as ./numpy,
// because a checkout usually contains a folder with the package's name.
func parseSource(text string) (Source, bool) {
	if parts := gitRequirement.FindStringSubmatch(text); parts != nil {
		options, _ := url.ParseQuery(parts[6]) // it still returns the options that it could parse
		return Source{Name: pep508.Normalize(parts[1]), Extras: parts[2], Address: parts[3] + parts[4], Revision: parts[5], Subfolder: options.Get("subdirectory")}, true
	}
	isPath := text == "." || text == ".." || strings.ContainsAny(text, "/"+string(filepath.Separator))
	if info, err := os.Stat(text); isPath && err == nil && info.IsDir() {
		return Source{Folder: text}, true
	}
	return Source{}, false
}

// isPinned reports whether the source is one commit, which no later change can alter.
func (s Source) isPinned() bool { return commitID.MatchString(s.Revision) }

// String returns the source as a value of --with.
func (s Source) String() string {
	if s.Folder != "" {
		return s.Folder
	}
	text := "git+" + s.Address + "@" + s.Revision
	if s.Subfolder != "" {
		text += "#subdirectory=" + url.QueryEscape(s.Subfolder)
	}
	if s.Name != "" {
		return s.Name + s.Extras + " @ " + text
	}
	return text
}

// Label names the source, without local paths or credentials.
func (s Source) Label() string {
	revision := s.Revision
	if s.isPinned() {
		revision = fmt.Sprintf("%.10s", revision)
	}
	if s.Name == "" {
		return strings.TrimSpace("source " + revision)
	}
	return s.Name + "@" + revision
}
