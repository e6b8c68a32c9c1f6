package freeze

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
)

// Listing is the package list in a file.
type Listing struct {
	// Name is the file's, for messages.
	Name string
	// Files are the files that it includes.
	Files []string
	// Python is the interpreter's version, if the file has it.
	Python string
	// IsPartial means that the file names only some of the installed packages, as a version report does.
	IsPartial bool
	entries   []entry
}

// entry is one mention of a package. With neither a version nor a specifier, its release is unknown.
type entry struct {
	// name is empty if only a path or a URL is known.
	name               string
	version, specifier string
	role               role
	at                 position
}

// role is how an entry counts. The zero role is that of an installed package.
type role int

const (
	// fromConda is overridden by pip's entry for the same package, since pip installs over conda.
	fromConda role = iota + 1
	// constraint says which release a package had, but not that it was installed.
	constraint
	// alternative is one of several releases that a lock file lists with no markers. The newest counts.
	alternative
	// absent was not installed.
	absent
	// project is the lock file's own project.
	project
)

func (e entry) hasVersions() bool { return e.version != "" || e.specifier != "" }

// add keeps an entry. A version that no index could have, such as conda's 9e, counts as none.
func (l *Listing) add(e entry) {
	if e.name = pep508.Normalize(e.name); e.name == "python" {
		l.Python = e.version
		return
	}
	if !pep508.Pinnable(e.name, e.version) {
		e.version = ""
	}
	if !pep508.Pinnable(e.name, "0") {
		e.name = ""
	}
	l.entries = append(l.entries, e)
}

// position is a line of a file. number is 0 for a format in which line numbers are not useful.
type position struct {
	file   string
	number int
	text   string
}

const maxQuotedRunes = 160

func (p position) String() string {
	where := p.file
	if p.number > 0 {
		where += fmt.Sprint(":", p.number)
	}
	return fmt.Sprintf("%s: %.*q", where, maxQuotedRunes, withoutCredentials(strings.TrimSpace(p.text)))
}

func (p position) errorf(format string, args ...any) error {
	return errors.New(p.String() + ": " + withoutCredentials(fmt.Sprintf(format, args...)))
}

// positionAt returns a line of a text by its number.
func positionAt(file, text string, number int) position {
	at := position{file: file, number: number}
	if lines := strings.Split(text, "\n"); number > 0 && number <= len(lines) {
		at.text = lines[number-1]
	}
	return at
}

// An invalid line may have a malformed URL, such as one with a slash or a space in its password.
var (
	credentials = regexp.MustCompile(`://(?:[^/\s:]*:.*|[^/\s]*)@`)
	query       = regexp.MustCompile(`(://[^?\s]*\?)[^\s"]+`)
)

func withoutCredentials(text string) string {
	return query.ReplaceAllString(credentials.ReplaceAllString(text, "://***@"), "$1***")
}
