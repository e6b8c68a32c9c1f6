// Package pep723 reads the header in which a script names its own dependencies.
package pep723

import (
	"fmt"
	"regexp"

	"github.com/pelletier/go-toml/v2"
)

// Header has the standard fields. The settings of tools, such as an index's address, are not read.
type Header struct {
	Dependencies   []string `toml:"dependencies"`
	RequiresPython string   `toml:"requires-python"`
}

var (
	block       = regexp.MustCompile(`(?m)^# /// script[ \t]*\n((?:#(?: .*)?\n)*?)# ///[ \t]*$`)
	commentMark = regexp.MustCompile(`(?m)^# ?`)
)

// Has reports whether a script has a header. Its lines must end in \n.
func Has(script string) bool { return block.MatchString(script) }

// Read returns a script's header, or nil if it has none.
func Read(script string) (*Header, error) {
	parts := block.FindStringSubmatch(script)
	if parts == nil {
		return nil, nil
	}
	var header Header
	if err := toml.Unmarshal([]byte(commentMark.ReplaceAllString(parts[1], "")), &header); err != nil {
		return nil, fmt.Errorf("the `# /// script` header cannot be read: %w", err)
	}
	return &header, nil
}

// Without returns a script with its header removed. Its lines must end in \n.
func Without(script string) string { return block.ReplaceAllString(script, "") }
