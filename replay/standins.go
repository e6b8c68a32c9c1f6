package replay

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/schemas"
)

// writeStandIns makes the synthetic files, in a process of its own so that the cells' imports come
// in the cells' order. It returns the reason if this machine or environment cannot have the data.
func (r *replayer) writeStandIns(ctx context.Context, space *workspace, place launch.Place) (string, error) {
	var files []map[string]any
	for _, standIn := range r.StandIns {
		room, what := place.Sandbox.MaxMemory, "of memory. --max-memory allows more"
		if usage, err := disk.Usage(space.root); err == nil && standIn.Kind == schemas.FileStandIn && usage.Free < room {
			room, what = usage.Free, "free on its disk"
		}
		if standIn.Bytes > room && room > 0 {
			return fmt.Sprintf("The stand-in for %s (%s) needs about %s, and this run has %s %s.",
				standIn.Name, standIn.Summary, humanize.IBytes(standIn.Bytes), humanize.IBytes(room), what), nil
		}
		if standIn.Kind == schemas.FileStandIn {
			files = append(files, map[string]any{"path": space.place(standIn.Name), "recipe": standIn.Recipe})
		}
	}
	if files == nil {
		return "", nil
	}
	r.options.Progress("making stand-in data")
	err := launch.Tool(ctx, place, "write_stand_ins", files, new(any))
	if errors.As(err, new(*launch.ToolError)) {
		return "The stand-in files could not be made: " + space.restore(err.Error()), nil
	}
	return "", err
}

// standInsUsed names the synthetic files, and the statements' results that a run fell back on.
func (r *replayer) standInsUsed(session *journal.Session) (names []string) {
	for _, standIn := range r.StandIns {
		if standIn.Kind == schemas.FileStandIn && standIn.Bytes > 0 { // an empty folder is as good as the real one
			names = append(names, standIn.Name)
		}
	}
	for _, note := range session.Notes {
		if note.Kind == schemas.NoteStandIn && !slices.Contains(names, note.Text) {
			names = append(names, note.Text)
		}
	}
	return names
}

var (
	numbers = regexp.MustCompile(`(?i)[-+]?(\b(nan|inf)\b|\d[\d.]*(e[-+]?\d+)?)([\s,.]+[-+]?\d[\d.]*(e[-+]?\d+)?)*`)
	// madeUp matches a stand-in's words, of which the short ones are known only by their quotes.
	madeUp = regexp.MustCompile(`(zq[a-z]*[\s,'"]*)+|['"][a-y][a-z]{0,3}['"]`)
)

// agreeValuesAside reports whether two messages are one, but for the numbers and words of the data that they quote.
func agreeValuesAside(captured, got string) bool {
	captured, got = numbers.ReplaceAllString(normalize(captured), "0"), numbers.ReplaceAllString(normalize(got), "0")
	fits := func(template, text string) bool {
		parts := madeUp.Split(template, 200)
		for i := range parts {
			parts[i] = regexp.QuoteMeta(strings.ToValidUTF8(parts[i], ""))
		}
		pattern, err := regexp.Compile(`(?s)^` + strings.Join(parts, ".*") + `$`)
		return err == nil && pattern.MatchString(text)
	}
	return captured == got || fits(got, captured) || fits(captured, got)
}

// holdToMessage is stricter than a plain match, since synthetic data can fail on the same statement for another reason.
func (r *replayer) holdToMessage(result *schemas.Replay) {
	masked := slices.ContainsFunc(r.Notes, func(note schemas.Note) bool { return note.Kind == schemas.NoteMaskedData })
	if !result.Reworded || len(result.StandIns) == 0 && !masked {
		return
	}
	if agreeValuesAside(r.Failure.Message, result.Failure.Message) {
		result.Match, result.Reworded = schemas.Exact, false
	} else if len(result.StandIns) > 0 {
		result.Match, result.Reworded = "", false
	}
}

// askForData adds to a run that missed the failure what the reporter's own check had found.
func (r *replayer) askForData(result *schemas.Replay) {
	if missed := result.Verdict == schemas.Passed || result.Verdict == schemas.Different; missed && r.Check != nil && len(r.Check.Needs) > 0 {
		result.Reason = fmt.Sprintf("Without the real %s the failure did not show on the reporter's machine either; ask for a capture with %s. %s",
			strings.Join(r.Check.Needs, " and "), strings.Join(r.Check.Real, " "), result.Reason)
	}
}
