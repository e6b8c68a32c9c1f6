package pyenv

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	maxSourceBytes    = 16 << 20
	maxStatementBytes = 16 << 10
)

// importScanner guesses, from the source text alone, which files in site-packages some code will import.
// A wrong guess only costs time, so it scans lines and does not parse.
type importScanner struct {
	site *os.Root
	// unread holds the unread source files of each listed folder. Listing is faster than probing, since most imported names are not files.
	unread map[string]map[string]bool
	// digests holds the files that were read.
	digests map[string]string
}

func newImportScanner(site *os.Root) *importScanner {
	return &importScanner{site: site, unread: map[string]map[string]bool{}, digests: map[string]string{}}
}

// read returns a file's text the first time, and "" after that.
func (s *importScanner) read(name string) string {
	unread, file := s.list(path.Dir(name)), path.Base(name)
	if !unread[file] {
		return ""
	}
	delete(unread, file)
	source, err := s.site.ReadFile(name)
	if err != nil {
		return ""
	}
	s.digests[name] = fmt.Sprintf("%x", sha256.Sum256(source))
	return string(source)
}

// list returns a folder's unread source files, and its subfolders with a trailing slash.
func (s *importScanner) list(folder string) map[string]bool {
	if names, listed := s.unread[folder]; listed {
		return names
	}
	if !fs.ValidPath(folder) || folder != "." && !s.list(path.Dir(folder))[path.Base(folder)+"/"] {
		return nil
	}
	names := map[string]bool{}
	entries, _ := fs.ReadDir(s.site.FS(), folder)
	for _, entry := range entries {
		if entry.IsDir() {
			names[entry.Name()+"/"] = true
		} else if info, err := entry.Info(); err == nil && path.Ext(entry.Name()) == ".py" && info.Mode().IsRegular() && info.Size() <= maxSourceBytes {
			names[entry.Name()] = true
		}
	}
	s.unread[folder] = names
	return names
}

var attribute = regexp.MustCompile(`(?:\.|import )(\w+)`)

// start reads everything that the user's code imports. It also follows attributes, which may be lazily loaded packages such as tf.keras.
func (s *importScanner) start(code string) {
	s.follow("", code)
	for _, match := range attribute.FindAllStringSubmatch(code, -1) {
		s.follow(match[1], s.read(match[1]+"/__init__.py"))
	}
}

// follow reads everything that a module in the given folder imports.
func (s *importScanner) follow(folder, text string) {
	for _, dotted := range importsOf(text) {
		name, at := strings.TrimLeft(dotted, "."), ""
		if dots := len(dotted) - len(name); dots > 0 {
			at = path.Join(folder, strings.Repeat("../", dots-1))
		}
		for part := range strings.SplitSeq(name, ".") {
			s.follow(at, s.read(path.Join(at, part+".py")))
			at = path.Join(at, part)
			s.follow(at, s.read(path.Join(at, "__init__.py")))
		}
	}
}

// importsOf lists the dotted names that a module imports at load time. Some of them are not modules.
func importsOf(text string) []string {
	var names []string
	var statement string
	var quoted, deferred bool
	for line := range strings.Lines(text) {
		wasQuoted := quoted
		if strings.Count(line, `"""`)%2 == 1 {
			quoted = !quoted
		}
		indented := line[0] == ' ' || line[0] == '\t'
		if wasQuoted || indented && deferred {
			continue
		}
		code, _, _ := strings.Cut(line, "#")
		if code = strings.TrimSpace(code); code == "" {
			continue
		}
		if statement == "" && !indented && code[0] != ')' {
			deferred = defersItsBody(code)
		}
		if statement == "" && !strings.HasPrefix(code, "import ") && !strings.HasPrefix(code, "from ") {
			continue
		}
		statement += " " + strings.TrimSuffix(code, `\`)
		goesOn := strings.HasSuffix(code, `\`) || strings.Contains(statement, "(") && !strings.Contains(code, ")")
		if !goesOn || len(statement) > maxStatementBytes {
			names, statement = append(names, namesIn(statement)...), ""
		}
	}
	return names
}

// defersItsBody reports whether the lines below a top-level one are run later than the import, or never.
func defersItsBody(line string) bool {
	starts := func(word string) bool { return strings.HasPrefix(line, word) }
	return slices.ContainsFunc([]string{"def ", "async ", "class ", "except", "if __name__"}, starts) ||
		starts("if ") && strings.Contains(line, "TYPE_CHECKING")
}

var withoutBrackets = strings.NewReplacer("(", " ", ")", " ")

func namesIn(statement string) []string {
	statement, _, _ = strings.Cut(statement, ";")
	from, list, _ := strings.Cut(withoutBrackets.Replace(statement), " import ")
	from = strings.TrimSpace(strings.TrimPrefix(from, " from "))
	if from != "" && !strings.HasSuffix(from, ".") {
		from += "."
	}
	var names []string
	for item := range strings.SplitSeq(list, ",") {
		if words := strings.Fields(item); len(words) > 0 {
			names = append(names, from+words[0])
		}
	}
	return names
}
