// Package pysource holds the results of parsing source code with Python's own parser, as plain data. internal/machine/pyreader
// runs a Python to produce them.
package pysource

import "regexp"

// Outline describes a cell's code or a module. Lines end at \n and count from 1, and offsets count bytes.
//
// Code that did not parse has no Statements, Magics or Timed, and the other fields are a best effort.
// An Outline with only Code represents code that no Python has parsed.
type Outline struct {
	// Code is the source itself.
	Code   string `json:"code"`
	Parsed bool   `json:"parsed"`
	// Statements are those at every depth, each before those inside it.
	Statements []Statement `json:"statements"`
	// Live says of each line, from index 0, whether it has code or is part of a string. The others
	// are blank or only a comment.
	Live []bool `json:"live"`
	// InString says of each line whether it starts inside a string, so that its indentation is content.
	InString []bool `json:"in_string"`
	// Strings are the insides of the string literals. The fields of an f-string are inside it.
	Strings []Span `json:"strings"`
	// Comments start after their # and end before the line's end.
	Comments []Span `json:"comments"`
	// Names are the identifiers and the keywords outside strings and comments, sorted.
	Names []string `json:"names"`
	// Unbound are the Names that the code reads but never sets, except built-ins, sorted.
	Unbound []string `json:"unbound"`
	// Reads and Binds are the variables that the code reads, and that it sets in whole or in part, sorted.
	Reads []string `json:"reads"`
	Binds []string `json:"binds"`
	// Keys are the strings that are keys of dictionaries, or subscripts.
	Keys []string `json:"keys"`
	// Bindings include those in the body of a magic such as %%time.
	Bindings []Binding `json:"bindings"`
	// Imports are the dotted names that the code may load, also in the body of a magic such as %%time.
	// For `from a import b` they are a and a.b, and for runpy.run_module("a") it is a.__main__.
	// A relative import keeps its leading dots.
	Imports []string `json:"imports"`
	Magics  []Magic  `json:"magics"`
	// Awaits is set by await, async for and async with outside a function.
	Awaits bool `json:"awaits"`
	// ReadsLastResult is set if the code reads `_`.
	ReadsLastResult bool `json:"reads_last_result"`
	// Timed is the body of a %%time cell, if the code is that cell as translated and the body has no magics.
	Timed *Outline `json:"timed"`
}

// Statement is a statement that can be deleted as whole lines. So `a; b` is one Statement, and `if a: b` has none inside it.
type Statement struct {
	// First and Last are its lines, including its decorators, its body and all its branches.
	First int `json:"first"`
	Last  int `json:"last"`
	// Line is the line number that Python reports for it, which is after its decorators.
	Line int `json:"line"`
	// Indent is the number of spaces and tabs before it.
	Indent int `json:"indent"`
	// Block is the same for the statements of one body, else or except. It is 0 at the top level.
	Block int `json:"block"`
	// Pass is set for a bare `pass`.
	Pass bool `json:"pass"`
}

// Binding is a literal that the code gives a name: by an assignment, a keyword, a default, a dictionary key, a comparison, a
// command-line flag or its position in a user and password pair.
type Binding struct {
	Name string `json:"name"`
	// Text is the literal as written, without quotes. Before is the text that precedes it on its line.
	Text   string `json:"text"`
	Before string `json:"before"`
	// Value is a string literal's value, with its escapes resolved.
	Value string `json:"value"`
	// Bare means that Text is a name. It may be a string whose quotes were forgotten.
	Bare bool `json:"bare"`
}

// Span is the bytes from Start up to End.
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Magic is the call that replaces a magic or a shell escape in a translated cell.
type Magic struct {
	Span
	// Method is run_line_magic, run_cell_magic, system or getoutput.
	Method string `json:"method"`
	// Args are a magic's name, line and body, or a command. There is at least one.
	Args []string `json:"args"`
	// Alone is set if the call is a whole statement.
	Alone bool `json:"alone"`
}

var plainStatement = regexp.MustCompile(`^[^-%!\s].*$`)

// TimedStatement returns the statement of a %time or a %timeit that has no options, or else "".
func (m Magic) TimedStatement() string {
	if m.Method == "run_line_magic" && m.Alone && len(m.Args) == 2 && (m.Args[0] == "time" || m.Args[0] == "timeit") {
		return plainStatement.FindString(m.Args[1])
	}
	return ""
}

// Unread returns outlines for sources that no Python has parsed.
func Unread(sources ...string) []Outline {
	outlines := make([]Outline, len(sources))
	for i, source := range sources {
		outlines[i].Code = source
	}
	return outlines
}

// Text returns a span of the code.
func (o Outline) Text(span Span) string { return o.Code[span.Start:span.End] }

// Untimed returns the body of a %%time cell that is plain Python, or else the outline as it is.
func (o Outline) Untimed() Outline {
	if o.Timed != nil {
		return *o.Timed
	}
	return o
}

var word = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

// Words returns everything in a text that could be an identifier.
func Words(text string) []string { return word.FindAllString(text, -1) }
