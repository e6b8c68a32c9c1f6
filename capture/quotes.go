package capture

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/schemas"
)

// This file deals with the data that a message or a log quotes. That may be the very clue, so it is
// pointed out, and hidden only if that is asked for.

const (
	// searchTime bounds the reading of the data, unless it is to be masked.
	searchTime      = 3 * time.Second
	maxLibraryBytes = 64 << 20
)

// hideQuotes returns the function that hides the data in a text, which changes nothing without MaskData.
func (r *request) hideQuotes(ctx context.Context, contents *bundle.Contents, code *userCode, in *inputs, own *vocabulary) func(string) string {
	d, unchanged := &contents.Description, func(text string) string { return text }
	said := messages(&d.Failure)
	var texts []string
	for _, message := range said {
		texts = append(texts, *message)
	}
	var logs []*bundle.File
	for i := range contents.Files {
		if file := &contents.Files[i]; file.Kind == schemas.LogFile {
			logs, texts = append(logs, file), append(texts, string(file.Data))
		}
	}
	hide := quotes.Hider(r.quotedWords(ctx, quotes.Find(own.has, texts...), code, in, own))
	var places []string
	if slices.ContainsFunc(said, func(message *string) bool { return hide(*message) != *message }) {
		places = append(places, "the failure's message")
	}
	for _, log := range logs {
		if text := string(log.Data); hide(text) != text {
			places = append(places, log.Path)
		}
	}
	where := strings.Join(places, " and ")
	if where == "" {
		return unchanged
	}
	if !r.MaskData {
		d.Notes = append(d.Notes, schemas.Note{Kind: schemas.NoteQuotesData, Text: "Strings of the data are quoted in " + where + ". Capturing with --mask-data hides them."})
		return unchanged
	}
	for _, log := range logs {
		log.Data = []byte(hide(string(log.Data)))
	}
	for _, message := range said {
		*message = hide(*message)
	}
	if s := d.Symptom; s != nil && s.Kind == schemas.Warning {
		words := slices.DeleteFunc(strings.Fields(s.Subject), func(word string) bool { return hide(word) != word })
		if hide(s.Subject) != s.Subject { // one word is enough to find it again, since the rest of the message is compared
			s.Subject = slices.MaxFunc(append(words, ":"), func(a, b string) int { return len(a) - len(b) })
		}
	}
	for _, diagnosis := range d.Diagnosis {
		for i := range diagnosis.Evidence {
			diagnosis.Evidence[i] = hide(diagnosis.Evidence[i])
		}
	}
	d.Notes = append(d.Notes, schemas.Note{Kind: schemas.NoteMaskedData, Text: "Strings of the data are masked in " + where + "."})
	return hide
}

// quotedWords returns the suspects that are in the data. With MaskData, so is any that is in no text of the program's.
func (r *request) quotedWords(ctx context.Context, suspects *quotes.Suspects, code *userCode, in *inputs, own *vocabulary) []string {
	// The names that are hidden elsewhere are data too.
	known := filepath.Join(in.scratch, "known.txt")
	_ = os.WriteFile(known, []byte(strings.Join(slices.Concat(in.quotes, slices.Collect(maps.Keys(own.aliases))), "\n")), 0o600)
	data := slices.Concat([]string{known}, in.strings, in.files)
	if r.MaskData {
		return append(suspects.In(ctx, data), suspects.Unexplained(ctx, programFiles(code))...)
	}
	limited, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	return suspects.In(limited, data)
}

// programFiles returns those from which the words of a message can come: the interpreter's, the libraries' and the modules'.
func programFiles(code *userCode) []string {
	files := slices.Concat([]string{code.session.Executable}, code.process.Libraries, slices.Collect(maps.Values(code.process.Modules)))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(files))), func(file string) bool {
		info, err := os.Stat(file)
		return err != nil || info.Size() > maxLibraryBytes
	})
}

// messages returns all that a failure says in words.
func messages(failure *schemas.Failure) []*string {
	list := []*string{&failure.Message}
	for i := range failure.Causes {
		list = append(list, &failure.Causes[i].Message)
	}
	for i := range failure.Wrappers {
		list = append(list, messages(&failure.Wrappers[i])...)
	}
	if failure.LastError != nil {
		list = append(list, failure.LastError)
	}
	return list
}
