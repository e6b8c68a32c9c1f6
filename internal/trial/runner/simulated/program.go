package simulated

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/schemas"
)

// process is the state that the code runs in.
type process struct {
	packages  map[string]*release
	python    string
	variables map[string]string
	gpu       bool
	image     string
	// quick means that the slow cell was left out.
	quick bool
	// earlierRuns counts the earlier runs with the same state. It is negative for the reporter's run, which always fails.
	earlierRuns int
	// state is a key for all of the above except earlierRuns. seed is the hash seed.
	state string
	seed  int
}

type bug struct {
	conditions []func(process) bool
	// in is the package that raises it, or "" for the first that the code imports.
	in            string
	kind, message string
}

var usualBug = bug{kind: "ValueError", message: "cannot fit"}

func appendBug(bugs []bug, words []string) ([]bug, error) {
	b, err := parseBug(words)
	return append(bugs, b), err
}

func parseBug(words []string) (bug, error) {
	b := usualBug
	if at := slices.Index(words, "raises"); at >= 0 {
		b.kind, b.message, _ = strings.Cut(strings.Join(words[at+1:], " "), ": ")
		words = words[:at]
	}
	if at := slices.Index(words, "in"); at >= 0 {
		b.in, words = words[len(words)-1], words[:at]
	}
	for _, word := range words {
		condition, err := parseCondition(word)
		if err != nil {
			return b, err
		}
		b.conditions = append(b.conditions, condition)
	}
	return b, nil
}

func parseCondition(word string) (func(process) bool, error) {
	if word == "gpu" {
		return func(p process) bool { return p.gpu }, nil
	}
	if word == "slow" || word == "quick" {
		return func(p process) bool { return p.quick == (word == "quick") }, nil
	}
	if name, ok := strings.CutPrefix(word, "image:"); ok {
		return func(p process) bool { return p.image == name || p.earlierRuns < 0 }, nil
	}
	if pattern, ok := strings.CutPrefix(word, "runs:"); ok {
		return func(p process) bool { return p.earlierRuns < 0 || pattern[p.earlierRuns%len(pattern)] == '1' }, nil
	}
	if pattern, ok := strings.CutPrefix(word, "seeds:"); ok {
		return func(p process) bool { return p.earlierRuns < 0 || pattern[p.seed%len(pattern)] == '1' }, nil
	}
	if text, ok := strings.CutPrefix(word, "chance:"); ok {
		share, _, _ := strings.Cut(text, "/")
		rate, err := strconv.ParseFloat(share, 64)
		return func(p process) bool {
			draw := sha256.Sum256(fmt.Append(nil, text, p.state, p.earlierRuns))
			return p.earlierRuns < 0 || float64(binary.BigEndian.Uint32(draw[:]))/(1<<32) < rate
		}, err
	}
	if wanted, ok := pep508.Parse(word); ok && wanted.Valid() {
		if wanted.Name == "python" {
			return func(p process) bool { return wanted.Allows(p.python) }, nil
		}
		if cuda.IsLibrary(wanted.Name) {
			return func(p process) bool {
				return p.stack().Of(wanted.Name) != "" && wanted.Allows(p.stack().Of(wanted.Name))
			}, nil
		}
		return func(p process) bool {
			r := p.provider(wanted.Name)
			return r != nil && wanted.Allows(r.version)
		}, nil
	}
	if name, value, ok := strings.Cut(word, "="); ok {
		return func(p process) bool { return p.variables[name] == value }, nil
	}
	return nil, errors.New(word + " is not a condition")
}

// provider returns the installed release of a package or of its sibling, or nil.
func (p process) provider(name string) *release {
	if r := p.packages[name]; r != nil {
		return r
	}
	for _, sibling := range frameworks.Siblings(name) {
		if r := p.packages[sibling]; r != nil {
			return r
		}
	}
	return nil
}

func (p process) stack() cuda.Stack {
	versions := map[string]string{}
	for name, r := range p.packages {
		versions[name] = r.version
	}
	return cuda.StackOf(versions)
}

// loadsItsStack reports whether the installed CUDA and cuDNN are compatible with every release that was built against CUDA.
func (p process) loadsItsStack() bool {
	stack := p.stack()
	for _, r := range p.packages {
		if r.built.CUDA != "" && (stack.CUDA == "" || stack.CuDNN == "" || !stack.CompatibleWith(r.built)) {
			return false
		}
	}
	return true
}

// The code is one cell, which imports its packages on one line, uses them on the next, and ends with a third.
const (
	importLine = 1
	callLine   = 2
	laterLine  = 3
)

// inLastCell moves a failure to the cell after the slow cell, if there is one.
func (w *World) inLastCell(failure *schemas.Failure) {
	if failure != nil {
		failure.Cell = len(w.Bundle.Cells)
		failure.Frames[0].Cell, failure.Frames[0].File = failure.Cell, fmt.Sprintf("<cell %d>", failure.Cell)
	}
}

// failure runs the code, and returns nil if it passes.
func (w *World) failure(p process) *schemas.Failure {
	imported := map[string]bool{}
	for _, wanted := range w.imports {
		if failure := w.importPackage(p, wanted, imported); failure != nil {
			failure.Frames = slices.Insert(failure.Frames, 0, cellFrame(importLine, "import "+w.module(wanted.Name)))
			return failure
		}
	}
	for _, b := range w.earlier {
		if allHold(b.conditions, p) {
			failure := w.raise(b)
			failure.Frames[0] = cellFrame(importLine, "prepare()")
			return failure
		}
	}
	for _, b := range w.bugs {
		if allHold(b.conditions, p) {
			return w.raise(b)
		}
	}
	return nil
}

// importPackage imports a package and all that it requires and needs.
func (w *World) importPackage(p process, wanted pep508.Requirement, imported map[string]bool) *schemas.Failure {
	r := p.provider(wanted.Name)
	if r == nil {
		failure := exception("ModuleNotFoundError", fmt.Sprintf("No module named '%s'", w.module(wanted.Name)))
		failure.MissingModule = w.module(wanted.Name)
		return failure
	}
	if imported[r.name] {
		return nil
	}
	imported[r.name] = true
	failure := w.runModule(p, r, imported)
	if failure != nil {
		failure.Frames = slices.Insert(failure.Frames, 0, schemas.Frame{File: r.module + "/__init__.py", Function: "<module>"})
	}
	return failure
}

func (w *World) runModule(p process, r *release, imported map[string]bool) *schemas.Failure {
	if r.broken {
		return exception("SyntaxError", "invalid syntax")
	}
	for _, other := range slices.Concat(r.requires, r.needs) {
		if failure := w.importPackage(p, other, imported); failure != nil {
			return failure
		}
	}
	for _, other := range r.needs {
		if !other.Allows(p.provider(other.Name).version) {
			return exception("ImportError", fmt.Sprintf("cannot import name 'part' from '%s'", w.module(other.Name)))
		}
	}
	return nil
}

func (w *World) raise(b bug) *schemas.Failure {
	failure := exception(b.kind, b.message)
	first := w.module(w.imports[0].Name)
	failure.Frames = []schemas.Frame{cellFrame(callLine, first+".fit()"), {File: first + "/__init__.py", Line: 1, Function: "fit"}}
	if module, ok := strings.CutPrefix(b.message, "No module named "); ok {
		failure.MissingModule = strings.Trim(module, "'")
	}
	switch b.in {
	case "":
	case "cell":
		failure.Frames = failure.Frames[:1]
	case "__getattr__":
		failure.Frames[1].Function, failure.Frames[1].Code = b.in, "raise AttributeError(gone[name])"
	default:
		failure.Frames = append(failure.Frames, schemas.Frame{File: w.module(b.in) + "/__init__.py", Function: "check"})
	}
	return failure
}

func (w *World) module(name string) string {
	if releases := w.packages[name]; releases != nil {
		return releases[0].module
	}
	return name
}

func exception(kind, message string) *schemas.Failure {
	return &schemas.Failure{Kind: schemas.Exception, Type: kind, Message: message, Cell: 1}
}

func cellFrame(line int, code string) schemas.Frame {
	return schemas.Frame{File: "<cell 1>", Cell: 1, Line: line, Statement: line, Function: "<module>", Code: code}
}
