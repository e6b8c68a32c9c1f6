// Package gitleaks holds the secret formats of gitleaks (https://github.com/gitleaks/gitleaks), by
// Zachary Rice and its contributors, under the MIT licence in LICENSE.
//
// The rules are kept as data, because importing them would link gitleaks' configuration reader and
// regular expression engine too. To update them, change the version below and run `go generate`.
package gitleaks

import (
	_ "embed"

	"github.com/pelletier/go-toml/v2"
)

//go:generate go run refresh.go v8.30.1

//go:embed rules.toml
var rules []byte

// Rule is the part of a gitleaks rule that says what a secret looks like.
type Rule struct {
	ID    string `toml:"id"`
	Regex string `toml:"regex,omitempty"`
	// Path restricts the rule to files with matching names.
	Path string `toml:"path,omitempty"`
	// SecretGroup is the group of Regex that is the secret. Zero means the first that matched anything.
	SecretGroup int `toml:"secretGroup,omitempty"`
	// Entropy is the minimum entropy of a secret, in bits per character.
	Entropy  float64  `toml:"entropy,omitempty"`
	Keywords []string `toml:"keywords,omitempty"`
}

// File is the layout of gitleaks' configuration, and of rules.toml.
type File struct {
	Rules []Rule `toml:"rules"`
}

// Rules returns the embedded rules, in gitleaks' order.
func Rules() []Rule {
	var file File
	if err := toml.Unmarshal(rules, &file); err != nil {
		panic("the embedded rules.toml is damaged: " + err.Error())
	}
	return file.Rules
}
