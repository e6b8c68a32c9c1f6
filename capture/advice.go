package capture

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds what a bundle lacks whose check missed the failure. It advises only what it has tried.

// Trying a real input copies it, so there is a limit.
const (
	maxTriedBytes  = 1 << 30
	maxTriedInputs = 6
)

// realInput is a file, a folder or a variable that could be put in the bundle.
type realInput struct {
	// name is as the bundle has it. flag and value put it in.
	name, flag, value string
	// files are this machine's. A variable has one, and the stand-in that reads it.
	files []string
	kept  *keptValue
}

var asksUser = regexp.MustCompile(`\b(input|getpass)\(`)

// explain names what a run lacked that no flag can put in a bundle, or returns "".
func (c checker) explain(run *schemas.Replay) string {
	got := run.Failure
	if got == nil {
		return ""
	}
	asks := slices.ContainsFunc(got.Frames, func(frame schemas.Frame) bool { return asksUser.MatchString(frame.Code) })
	if got.Type == "EOFError" && asks {
		return fmt.Sprintf("Cell %d waits for a typed answer, and a bundle holds none. "+
			"Put a harmless value in place of input() or getpass(), run the cells from a fresh start, and capture again.", got.Cell)
	}
	for _, name := range c.contents.Description.UnrecordedVariables {
		if strings.Contains(got.Message, "'"+name+"'") {
			return fmt.Sprintf("The code reads the environment variable %s, whose value a bundle does not hold. "+
				"Give it a harmless default in the code, as os.environ.get(%q, \"…\") does, and capture again.", name, name)
		}
	}
	return ""
}

// advise adds the real inputs with which the failure comes back to a check, and reports whether there are any.
func (c checker) advise(ctx context.Context, check *schemas.Check, run *schemas.Replay) bool {
	files, values := c.realFiles(), c.realValues(run)
	needed := c.neededInputs(ctx, files)
	if (needed == nil || slices.ContainsFunc(needed, c.holdsSecret)) && len(values) > 0 {
		harmless := slices.DeleteFunc(slices.Clone(files), func(file realInput) bool {
			return slices.ContainsFunc(needed, func(each realInput) bool { return each.name == file.name }) && c.holdsSecret(file)
		})
		if others := c.neededInputs(ctx, slices.Concat(harmless, values)); others != nil {
			needed = others
		}
	}
	if at := slices.IndexFunc(needed, c.holdsSecret); at >= 0 {
		check.Reason += fmt.Sprintf(" The failure comes back with the real %s, but that holds a secret. "+
			"Make the code fail without it, and capture again.", needed[at].name)
		return true
	}
	var names []string
	for _, each := range needed {
		names = append(names, each.name)
		if !slices.Contains(check.Real, each.value) { // masked names share a pattern
			check.Real = append(check.Real, each.flag, each.value)
		}
	}
	hasStandIn := slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(c.contents.Description.LeftOut, name) })
	if hasStandIn && !cameAsFar(&c.contents.Description.Failure, run.Failure) {
		check.Reason = fmt.Sprintf("The stand-in for %s is not enough like the real one, with which the failure comes back. %s", strings.Join(names, " and "), run.Reason)
	} else {
		check.Needs = names
	}
	return needed != nil
}

// cameAsFar reports whether a run got through all that the captured one did. If not, it says nothing about the data's values.
func cameAsFar(captured, got *schemas.Failure) bool {
	if got == nil {
		return true
	}
	place := func(failure *schemas.Failure) []int {
		lines := []int{failure.Cell}
		for _, frame := range failure.Frames {
			if frame.Cell != 0 || frame.Local {
				lines = append(lines, cmp.Or(frame.Statement, frame.Line))
			}
		}
		return lines
	}
	order := slices.Compare(place(got), place(captured))
	return order > 0 || order == 0 && got.Type == captured.Type
}

func (c checker) realFiles() (list []realInput) {
	var total int64
	for _, path := range slices.Concat(c.syntheticFiles(), c.inputs.leftOut) {
		files, err := includedFiles([]string{path})
		size := total
		for _, file := range files {
			if info, err := os.Stat(file); err == nil {
				size += info.Size()
			}
		}
		if err == nil && size <= maxTriedBytes {
			input := realInput{name: c.nameInBundle(path), flag: "--include", value: c.names.pattern(c.place(path)), files: files}
			list, total = append(list, input), size
		}
	}
	return list
}

// realValues returns the variables that a run had made up, as far as the Python package has saved them.
func (c checker) realValues(run *schemas.Replay) (list []realInput) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(strings.Split(strings.Join(run.StandIns, ", "), ", ")))) {
		if kept, err := readKept(filepath.Join(c.journal, "tried"), name); err == nil && !slices.Contains(c.Keep, name) {
			list = append(list, realInput{name: name, flag: "--keep", value: name, files: []string{kept.source}, kept: kept})
		}
	}
	return list
}

func (c checker) holdsSecret(input realInput) bool {
	return slices.ContainsFunc(input.files, isCredentials) || slices.ContainsFunc(c.inputs.sources[input.name], isCredentials) ||
		slices.ContainsFunc(input.files, c.masker.Holds)
}

// neededInputs returns the fewest of some inputs with which the failure comes back, or nil if all of them do not bring it back.
func (c checker) neededInputs(ctx context.Context, inputs []realInput) []realInput {
	return fewest(inputs, func(inputs []realInput) bool { return c.reproduces(ctx, c.withReal(inputs)) })
}

// fewest leaves out each of the first items that the rest are enough without. It returns nil if all of them are not enough.
func fewest[T any](items []T, areEnough func([]T) bool) []T {
	if len(items) == 0 || !areEnough(items) {
		return nil
	}
	for at, tried := 0, 0; at < len(items) && len(items) > 1 && tried < maxTriedInputs; tried++ {
		if fewer := slices.Delete(slices.Clone(items), at, at+1); areEnough(fewer) {
			items = fewer
		} else {
			at++
		}
	}
	return items
}

// withReal returns contents that hold some real inputs, for a trial that never leaves this machine.
func (c checker) withReal(inputs []realInput) bundle.Contents {
	var names []string
	for _, input := range inputs {
		names = append(names, input.name)
	}
	contents := c.without(names)
	contents.Files = slices.Clone(contents.Files)
	// A file may be an input by itself and as part of its folder.
	has := map[string]bool{}
	for _, file := range contents.Files {
		has[strings.ToLower(file.Path)] = true
	}
	add := func(path, source string) {
		if !has[strings.ToLower(path)] {
			has[strings.ToLower(path)] = true
			contents.Files = append(contents.Files, bundle.File{File: schemas.File{Path: path, Kind: schemas.DataFile}, Source: source})
		}
	}
	for _, input := range inputs {
		if input.kept != nil {
			contents.Description.StandIns = append(contents.Description.StandIns, input.kept.standIn)
			add(input.kept.path, input.kept.source)
			continue
		}
		for _, file := range input.files {
			add(c.place(file), file)
		}
	}
	return contents
}
