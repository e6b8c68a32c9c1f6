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
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds the inputs that a bundle is missing when its check did not reproduce the failure.
// It only advises adding an input after a trial with that input has reproduced the failure.

// Trying a real input means copying it, so the trials are limited.
const (
	maxTriedBytes  = 1 << 30
	maxTriedInputs = 6
)

// realInput is a file, a folder or a variable that could be put in the bundle.
type realInput struct {
	// name is the input's name in the bundle. flag and value are the capture option that includes it.
	name, flag, value string
	// files are local paths. A variable has a single file, and kept describes how a replay loads it.
	files []string
	kept  *keptValue
}

var readsKeyboard = regexp.MustCompile(`\b(input|getpass)\(`)

// explainMissingInput returns the check's reason if a run was missing something that no flag can add to a bundle, or else "".
func (c checker) explainMissingInput(run *schemas.Replay) string {
	got := run.Failure
	if got == nil {
		return ""
	}
	asks := slices.ContainsFunc(got.Frames, func(frame schemas.Frame) bool { return readsKeyboard.MatchString(frame.Code) })
	if got.Type == "EOFError" && asks {
		return hint.Join(fmt.Sprintf("Cell %d waits for keyboard input, which a bundle never records.", got.Cell),
			"replace input() or getpass() with a harmless value, restart Python, run the code again and capture again")
	}
	for _, name := range c.contents.Description.UnrecordedVariables {
		if strings.Contains(got.Message, "'"+name+"'") {
			return hint.Join(fmt.Sprintf("The code reads the environment variable %s, whose value is not in the bundle.", name),
				fmt.Sprintf("give it a harmless default in the code, as in os.environ.get(%q, \"…\"), and capture again", name))
		}
	}
	return ""
}

// advise records in the check which real inputs reproduce the failure, and reports whether it found any.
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
		check.Reason = hint.Join(fmt.Sprintf("%s The failure reproduces with the real %s, which contains a secret.", run.Reason, needed[at].name),
			fmt.Sprintf("make the code fail without %s, and capture again", needed[at].name))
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
	if hasStandIn && !reachedFailurePoint(&c.contents.Description.Failure, run.Failure) {
		check.Reason = fmt.Sprintf("The synthetic data for %s is not close enough to the real data, which does reproduce the failure. %s",
			strings.Join(names, " and "), run.Reason)
	} else {
		check.Needs = names
	}
	return needed != nil
}

// reachedFailurePoint reports whether a run got at least as far as the captured run.
// A run that stopped earlier does not show whether the failure depends on the values in the data.
func reachedFailurePoint(captured, got *schemas.Failure) bool {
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
			input := realInput{name: c.nameInBundle(path), flag: "--include", value: c.names.pattern(c.bundlePath(path)), files: files}
			list, total = append(list, input), size
		}
	}
	return list
}

// realValues returns the variables for which a run used synthetic data, if the Python package has saved their real values.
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
		slices.ContainsFunc(input.files, c.masker.HasSecret)
}

// neededInputs returns a small subset of the inputs that reproduces the failure, or nil if even all of them together do not.
func (c checker) neededInputs(ctx context.Context, inputs []realInput) []realInput {
	return minimalSubset(inputs, func(inputs []realInput) bool { return c.reproduces(ctx, c.withReal(inputs)) })
}

// minimalSubset tries to drop each of the first maxTriedInputs items, and drops it if the rest are enough.
// It returns nil if even the full list is not enough.
func minimalSubset[T any](items []T, areEnough func([]T) bool) []T {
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

// withReal returns the contents with some real inputs added, for a trial that never leaves this machine.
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
			add(c.bundlePath(file), file)
		}
	}
	return contents
}
