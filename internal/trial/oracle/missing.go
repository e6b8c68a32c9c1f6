package oracle

import (
	"path"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// MissingInput is a name, module or file that the code needs and was not given. At most one field is set.
type MissingInput struct{ Name, Module, File string }

var (
	undefinedName = regexp.MustCompile(`^name '(\w+)' is not defined`)
	noSuchFile    = regexp.MustCompile(`(?i)no such file|not exist|not found|cannot find|(could not|unable to|failed to|cannot) (find|open|load|read)`)
	literal       = regexp.MustCompile(`"([^"\n]+)"|'([^'\n]+)'`)
	likeFile      = regexp.MustCompile(`[/\\]|\.[a-zA-Z]\w{0,7}$`)
)

// MissingInputOf returns the missing input that made the code fail. Such a failure is not a bug, even if the reporter had it too.
func MissingInputOf(code *trial.Code, got *schemas.Failure) MissingInput {
	inOwnCode := trial.IsUsers(innermost(got.Frames))
	if parts := undefinedName.FindStringSubmatch(got.Message); parts != nil && inOwnCode {
		return MissingInput{Name: parts[1]}
	}
	if got.Type == "ModuleNotFoundError" && inOwnCode && got.MissingModule != "" && !strings.Contains(got.MissingModule, ".") {
		return MissingInput{Module: got.MissingModule}
	}
	words := withCauses(got)
	isAboutFile := got.Type == "FileNotFoundError"
	for _, cell := range code.Cells {
		for _, parts := range literal.FindAllStringSubmatch(cell.Source, -1) {
			text := parts[1] + parts[2]
			base := path.Base(strings.ReplaceAll(text, `\`, "/"))
			if len(base) > 2 && strings.Contains(words, base) && (isAboutFile || likeFile.MatchString(text) && noSuchFile.MatchString(words)) {
				return MissingInput{File: text}
			}
		}
	}
	if isAboutFile && inOwnCode {
		return MissingInput{File: got.Message}
	}
	return MissingInput{}
}
