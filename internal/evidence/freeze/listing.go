package freeze

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
)

// Listing is what a file says of an environment.
type Listing struct {
	// Name is the file's, for messages.
	Name string
	// Files are those that it includes.
	Files []string
	// Python is the interpreter's version, if the file has it.
	Python string
	// IsPartial means that the file names only some of the installed packages, as a version report does.
	IsPartial bool
	entries   []entry
}

// entry is one mention of a package. With neither a version nor a specifier, it leaves the release open.
type entry struct {
	// name is empty where only a path or an address is known.
	name               string
	version, specifier string
	role               role
	at                 place
}

// role is how an entry counts. The zero role is that of an installed package.
type role int

const (
	// fromConda gives way to pip's entry for the same package, since pip installs over conda's.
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

// place is a line of a file. number is 0 where the format has no use for lines.
type place struct {
	file   string
	number int
	text   string
}

const maxQuotedRunes = 160

func (p place) String() string {
	where := p.file
	if p.number > 0 {
		where += fmt.Sprint(":", p.number)
	}
	return fmt.Sprintf("%s: %.*q", where, maxQuotedRunes, withoutLogins(strings.TrimSpace(p.text)))
}

func (p place) errorf(format string, args ...any) error {
	return errors.New(p.String() + ": " + withoutLogins(fmt.Sprintf(format, args...)))
}

// placeAt returns a line of a text by its number.
func placeAt(file, text string, number int) place {
	at := place{file: file, number: number}
	if lines := strings.Split(text, "\n"); number > 0 && number <= len(lines) {
		at.text = lines[number-1]
	}
	return at
}

// A line that cannot be read may have a malformed address, such as one with a slash or a space in its password.
var (
	login = regexp.MustCompile(`://(?:[^/\s:]*:.*|[^/\s]*)@`)
	query = regexp.MustCompile(`(://[^?\s]*\?)[^\s"]+`)
)

func withoutLogins(text string) string {
	return query.ReplaceAllString(login.ReplaceAllString(text, "://***@"), "$1***")
}
