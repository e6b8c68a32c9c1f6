package pyenv

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// uv's strategies that look beyond the first index that has a package. The second is pip's way.
const (
	firstMatch = "unsafe-first-match"
	bestMatch  = "unsafe-best-match"
)

// uvSettings is what uv knows of its indexes, and leaves out when it lists them.
type uvSettings struct {
	strategy string
	// indexes are in order of precedence.
	indexes []namedIndex
}

type namedIndex struct{ Name, URL string }

func readUVSettings() uvSettings {
	settings := uvSettings{strategy: os.Getenv("UV_INDEX_STRATEGY")}
	for entry := range strings.FieldsSeq(os.Getenv("UV_INDEX") + " " + os.Getenv("UV_DEFAULT_INDEX")) {
		if name, address, ok := strings.Cut(entry, "="); ok && !strings.Contains(name, ":") {
			settings.indexes = append(settings.indexes, namedIndex{Name: name, URL: address})
		}
	}
	// uv merges its files first, so [pip] in any of them comes before the top level of all.
	var pip, top []indexOptions
	for _, table := range uvTables(projectTable()) {
		pip, top = append(pip, table.Pip), append(top, table.indexOptions)
	}
	for _, options := range slices.Concat(pip, top) {
		settings.strategy = cmp.Or(settings.strategy, options.Strategy)
		settings.indexes = append(settings.indexes, options.Index...)
	}
	return settings
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

// login returns what UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD hold, or nil.
func (i namedIndex) login() *url.Userinfo {
	prefix := "UV_INDEX_" + notInVariable.ReplaceAllString(strings.ToUpper(i.Name), "_")
	user, password := os.Getenv(prefix+"_USERNAME"), os.Getenv(prefix+"_PASSWORD")
	if i.Name == "" || user == "" && password == "" {
		return nil
	}
	return url.UserPassword(user, password)
}

func (i namedIndex) hasLogin() bool { return i.login() != nil }

// withLogin finds the name under which an address has a login. It may have others too.
func (s uvSettings) withLogin(address string) (namedIndex, bool) {
	for _, index := range s.indexes {
		if strings.TrimRight(index.URL, "/") == strings.TrimRight(address, "/") && index.hasLogin() {
			return index, true
		}
	}
	return namedIndex{}, false
}

// variable returns addresses as UV_INDEX takes them, with the names by which uv finds their logins.
func (s uvSettings) variable(addresses []string) string {
	var entries []string
	for _, address := range addresses {
		if index, ok := s.withLogin(address); ok {
			address = index.Name + "=" + address
		}
		entries = append(entries, address)
	}
	return strings.Join(entries, " ")
}

func (s uvSettings) logins(addresses []string) map[string]*url.Userinfo {
	logins := map[string]*url.Userinfo{}
	for _, address := range addresses {
		if index, ok := s.withLogin(address); ok {
			logins[address] = index.login()
		}
	}
	return logins
}
