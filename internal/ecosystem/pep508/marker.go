package pep508

import (
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
)

// Marker is the condition under which a requirement applies. The zero Marker always holds.
type Marker struct {
	text      string
	condition condition
}

// Truth is whether a marker holds. The values are ordered, so "and" is the least and "or" the greatest.
type Truth int

// Unknown is the result if the marker uses a variable that is missing from the environment, or a meaningless comparison.
const (
	False Truth = iota
	Unknown
	True
)

// AnyExtra is the extra to pass to Evaluate when the requested extras are not known.
const AnyExtra = "*"

// String returns the marker as it was written.
func (m Marker) String() string { return m.text }

// Evaluate says whether the marker holds in an environment, for a package that was asked for with
// an extra, or with none if that is "".
func (m Marker) Evaluate(env Environment, extra string) Truth {
	if m.condition == nil {
		return True
	}
	return m.condition.evaluate(env, extra)
}

type condition interface {
	evaluate(env Environment, extra string) Truth
}

type anyOf []condition

func (list anyOf) evaluate(env Environment, extra string) Truth {
	truth := False
	for _, each := range list {
		truth = max(truth, each.evaluate(env, extra))
	}
	return truth
}

type allOf []condition

func (list allOf) evaluate(env Environment, extra string) Truth {
	truth := True
	for _, each := range list {
		truth = min(truth, each.evaluate(env, extra))
	}
	return truth
}

// unreadable is the text of a marker that breaks the grammar.
type unreadable string

var testsExtra = regexp.MustCompile(`\bextra\s*==`)

func (text unreadable) evaluate(_ Environment, extra string) Truth {
	if extra != AnyExtra && testsExtra.MatchString(string(text)) && (extra == "" || !strings.Contains(Normalize(string(text)), Normalize(extra))) {
		return False
	}
	return Unknown
}

// operand is a variable, or a literal if variable is empty.
type operand struct{ variable, literal string }

func (o operand) value(env Environment, extra string) (value string, known bool) {
	switch o.variable {
	case "":
		return o.literal, true
	case "extra":
		return extra, extra != AnyExtra
	}
	value, known = env[o.variable]
	return value, known
}

type comparison struct {
	left, right operand
	operator    string
}

func (c comparison) evaluate(env Environment, extra string) Truth {
	left, leftKnown := c.left.value(env, extra)
	right, rightKnown := c.right.value(env, extra)
	if !leftKnown || !rightKnown {
		return Unknown
	}
	switch max(variables[c.left.variable], variables[c.right.variable]) {
	case extraKind:
		left, right = Normalize(left), Normalize(right)
	case versionKind:
		clause := Requirement{Specifier: c.operator + strings.TrimSpace(right)}
		if _, err := pep440.Parse(left); err == nil && clause.Valid() {
			return truthOf(clause.Allows(left))
		}
	}
	switch c.operator {
	case "==", "===":
		return truthOf(left == right)
	case "!=":
		return truthOf(left != right)
	case "in":
		return truthOf(strings.Contains(right, left))
	case "not in":
		return truthOf(!strings.Contains(right, left))
	}
	// Installers disagree on how to order strings that are not versions.
	return Unknown
}

func truthOf(holds bool) Truth {
	if holds {
		return True
	}
	return False
}
