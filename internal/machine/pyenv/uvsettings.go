package pyenv

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// uv gets only the user's settings that control where packages and Pythons come from and how to connect. Other
// settings, such as overrides, exclude-newer or the link mode, could change a replay's result or break it.

// forwarded matches the names of those settings, as they are written in a file.
var forwarded = regexp.MustCompile(`^((default-|extra-|proxy-|no-)?index(-.*)?|find-links|offline|` +
	`keyring-provider|credentials-dir|api-key|.*-token|.*-endpoint-url|preview(-features)?|` +
	`(https?|no)-proxy|(allow-)?insecure-host|native-tls|system-certs|tls-.*|.*-timeout|http-retries|concurrent-.*|` +
	`.*-mirror(-url)?|python-downloads.*|python-(install|cache)-dir|python-search-path|libc)$`)

var uvVariables = regexp.MustCompile(`^UV_`)

// uv's strategies that look beyond the first index that has a package. The second is pip's way.
const (
	firstMatch = "unsafe-first-match"
	bestMatch  = "unsafe-best-match"
)

// uvSettings is the configuration that is passed to uv.
type uvSettings struct {
	// file is the content of a uv.toml.
	file table
	// variables are NAME=VALUE entries. They override the file, and a later entry overrides an earlier one.
	variables []string
}

// table is a TOML table.
type table = map[string]any

func readUVSettings() (uvSettings, error) {
	settings := uvSettings{file: table{}}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if key, ofUV := strings.CutPrefix(name, "UV_"); ofUV && value != "" && forwarded.MatchString(strings.ToLower(strings.ReplaceAll(key, "_", "-"))) {
			settings.variables = append(settings.variables, entry)
		}
	}
	files, err := uvFiles()
	for _, file := range files {
		merge(settings.file, file.settings, file.folder)
	}
	return settings, err
}

// merge adds a file's settings as uv does: an earlier value wins, and lists are joined. Paths are relative to the file's folder.
func merge(into, from table, folder string) {
	for key, value := range from {
		list, isList := value.([]any)
		switch pip, isTable := value.(table); {
		case key == "pip" && isTable:
			if into[key] == nil {
				into[key] = table{}
			}
			merge(into[key].(table), pip, folder)
		case !forwarded.MatchString(key):
		case isList:
			joined, _ := into[key].([]any)
			for _, item := range list {
				if key != "index" || !isShadowed(item, joined) {
					joined = append(joined, locate(key, item, folder))
				}
			}
			if joined != nil {
				into[key] = joined
			}
		case into[key] == nil:
			into[key] = locate(key, value, folder)
		}
	}
}

// isShadowed reports whether an earlier index has the same name, or is the default too.
func isShadowed(index any, earlier []any) bool {
	later, _ := index.(table)
	return slices.ContainsFunc(earlier, func(each any) bool {
		other, _ := each.(table)
		return later["name"] != nil && fmt.Sprint(later["name"]) == fmt.Sprint(other["name"]) || later["default"] == true && other["default"] == true
	})
}

// locate makes a source's path absolute, and removes an index's exclude-newer setting. Other values are unchanged.
func locate(key string, value any, folder string) any {
	if index, isTable := value.(table); isTable && index["url"] != nil {
		index["url"] = locate("index-url", index["url"], folder)
		delete(index, "exclude-newer")
	}
	path, isText := value.(string)
	if isText && (strings.HasSuffix(key, "index-url") || key == "find-links") && !strings.Contains(path, "://") && !filepath.IsAbs(path) {
		return filepath.Join(folder, path)
	}
	return value
}

func (s *uvSettings) set(name, value string) {
	if value != "" {
		s.variables = append(slices.Clone(s.variables), name+"="+value)
	}
}

func (s uvSettings) variable(name string) (value string) {
	for _, entry := range s.variables {
		if rest, found := strings.CutPrefix(entry, name+"="); found {
			value = rest
		}
	}
	return value
}

// values returns what the file has under a key, as a list. [pip] comes before the top level.
func (s uvSettings) values(key string) (all []any) {
	pip, _ := s.file["pip"].(table)
	for _, value := range []any{pip[key], s.file[key]} {
		if list, isList := value.([]any); isList {
			all = append(all, list...)
		} else if value != nil {
			all = append(all, value)
		}
	}
	return all
}

// texts is like values, for a setting that an environment variable can also set. The variable's words come first.
func (s uvSettings) texts(variable, key string) []string {
	texts := strings.Fields(s.variable(variable))
	for _, value := range s.values(key) {
		texts = append(texts, fmt.Sprint(value))
	}
	return texts
}

func (s uvSettings) text(variable, key string) string { return cmp.Or(s.texts(variable, key)...) }

func (s uvSettings) strategy() string { return s.text("UV_INDEX_STRATEGY", "index-strategy") }

func (s uvSettings) isOffline() bool { return isOn(s.text("UV_OFFLINE", "offline")) }

func isOn(value string) bool {
	return slices.Contains([]string{"1", "y", "yes", "t", "true", "on"}, strings.ToLower(value))
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

// credentials returns the credentials in UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD for some index URLs. A URL may have several names.
func (s uvSettings) credentials(addresses []string) map[string]*url.Userinfo {
	logins := map[string]*url.Userinfo{}
	add := func(name, named string) {
		prefix := "UV_INDEX_" + notInVariable.ReplaceAllString(strings.ToUpper(name), "_")
		user, password := s.variable(prefix+"_USERNAME"), s.variable(prefix+"_PASSWORD")
		for _, address := range addresses {
			if name != "" && user+password != "" && logins[address] == nil && strings.TrimRight(named, "/") == strings.TrimRight(address, "/") {
				logins[address] = url.UserPassword(user, password)
			}
		}
	}
	for entry := range strings.FieldsSeq(s.variable("UV_INDEX") + " " + s.variable("UV_DEFAULT_INDEX")) {
		name, address, _ := strings.Cut(entry, "=")
		add(name, address)
	}
	for _, value := range s.values("index") {
		index, _ := value.(table)
		name, _ := index["name"].(string)
		add(name, fmt.Sprint(index["url"]))
	}
	return logins
}
