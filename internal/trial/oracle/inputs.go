package oracle

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file recognizes failures caused by a file that the bundle does not contain.

var (
	fileNotFound = regexp.MustCompile(`(?i)^(OS|IO)Error|FileNotFound|No such file|not (be )?found|does not exist|doesn't exist|could not (find|open)|unable to open|cannot (find|open)`)
	quotedPath   = regexp.MustCompile(`['"]([^'"\n]+\.\w+)['"]`)
)

// missingFile returns the missing input file that caused a failure, or "".
func missingFile(code *trial.Code, got *schemas.Failure) string {
	text := withCauses(got) + "\n" + lastError(got)
	if !fileNotFound.MatchString(text) {
		return ""
	}
	for _, file := range code.LeftOut {
		if mentions(text, path.Base(file)) {
			return file
		}
	}
	// Older captures do not list a file if the reporter's run failed before opening it. A file that the code names
	// more than once does not count, because the code may write it itself.
	for _, frame := range code.Failure.Frames {
		for _, parts := range quotedPath.FindAllStringSubmatch(frame.Code, -1) {
			if file := parts[1]; trial.IsUsers(frame) && mentions(text, file) && timesMentioned(code, file) <= 1 && !hasFile(code, file) && !mentions(code.Failure.Message, file) {
				return file
			}
		}
	}
	return ""
}

func timesMentioned(code *trial.Code, file string) (count int) {
	for _, cell := range code.Cells {
		count += strings.Count(cell.Code, file)
	}
	return count
}

func hasFile(code *trial.Code, name string) bool {
	return slices.ContainsFunc(code.Files, func(file schemas.File) bool { return file.Path == path.Clean(name) }) ||
		slices.ContainsFunc(code.StandIns, func(standIn schemas.StandIn) bool { return standIn.Name == path.Clean(name) })
}
