package capture

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize/english"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/schemas"
)

// This file masks the data that the failure's messages and the logs quote.

// checkedRun is the output of a check that could not read the real data.
type checkedRun struct {
	text string
	// reproduced means that text includes the failure's own message, as it reads with synthetic data.
	reproduced bool
}

func checkedRunOf(run *schemas.Replay) checkedRun {
	checked := checkedRun{text: run.Output, reproduced: run.Verdict == schemas.Reproduced && run.Match == schemas.Exact && !run.Reworded}
	if run.Failure != nil {
		for _, text := range messages(run.Failure) {
			checked.text += "\n" + *text
		}
	}
	return checked
}

// sharedFolder matches the system folders that sandboxed code can read, and that hold data on some machines.
var sharedFolder = regexp.MustCompile(`(^|[\s'"=:])/(opt|usr/local|usr/share)(/|$)`)

// checkReachesData reports whether the check may be able to read real data even in the sandbox.
func checkReachesData(code *userCode, d schemas.Description, in *inputs) bool {
	return slices.ContainsFunc(slices.Concat(code.strings, in.files, []string{code.session.WorkDir}), sharedFolder.MatchString) ||
		slices.ContainsFunc(d.Hub, func(r schemas.HubRepository) bool { return r.Kind == schemas.HubDataset })
}

// messages returns all of a failure's free text.
func messages(failure *schemas.Failure) []*string {
	list := []*string{&failure.Message, &failure.Process}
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

// quotedEvidence returns the diagnoses' evidence lines that were copied from a message or a log, as opposed to written by reprobox.
func quotedEvidence(contents *bundle.Contents) (lines []*string) {
	d := &contents.Description
	if len(d.Diagnosis) == 0 {
		return nil
	}
	text := d.Failure.Type + ": " + d.Failure.Message
	for _, cause := range d.Failure.Causes {
		text += "\n" + cause.Type + ": " + cause.Message
	}
	for _, log := range contents.Files {
		text += string(log.Data)
	}
	text = strings.ToValidUTF8(ansi.Strip(text), "")
	for _, diagnosis := range d.Diagnosis {
		for i, line := range diagnosis.Evidence {
			if strings.Contains(text, strings.TrimSuffix(ansi.Strip(line), "…")) {
				lines = append(lines, &diagnosis.Evidence[i])
			}
		}
	}
	return lines
}

// quotingText is a text that may quote the data.
type quotingText struct {
	quotes.Text
	// place describes the text's location for the user.
	place string
	set   func(string)
}

func quotingTexts(contents *bundle.Contents, evidence []*string, checked checkedRun) (list []quotingText) {
	failure := &contents.Description.Failure
	for _, text := range slices.Concat(messages(failure), evidence) {
		// The message of a changed value, a slowdown or a memory regression is written by reprobox.
		if text == &failure.Message && contents.Description.Symptom.Compares() {
			continue
		}
		compared := checked.reproduced && text == &failure.Message
		list = append(list, quotingText{quotes.Text{Value: *text, Compared: compared}, "the failure's message", func(masked string) { *text = masked }})
	}
	for i, file := range contents.Files {
		if file.Kind == schemas.LogFile {
			list = append(list, quotingText{quotes.Text{Value: string(file.Data)}, file.Path, func(masked string) { contents.Files[i].Data = []byte(masked) }})
		}
	}
	return list
}

// maskQuotes masks the messages and logs, unless --no-mask-data is set. Either way, it returns the places that had something to mask.
func (r *request) maskQuotes(contents *bundle.Contents, evidence []*string, sources quotes.Sources, checked checkedRun) (places []string) {
	list := quotingTexts(contents, evidence, checked)
	var texts []quotes.Text
	for _, each := range list {
		texts = append(texts, each.Text)
	}
	sources.Checked = checked.text
	masker := quotes.NewMasker(sources, texts...)
	for _, each := range list {
		masked := masker.Mask(each.Text)
		if masked != each.Value {
			places = appendUnique(places, each.place)
		}
		if !r.NoMaskData {
			each.set(masked)
		}
	}
	d := &contents.Description
	dropMaskedDefinitions(&d.Failure)
	if d.Symptom != nil && d.Symptom.Kind == schemas.Warning && !r.NoMaskData {
		d.Symptom.Subject = unmaskedPart(d.Symptom.Subject, d.Failure.Type+": "+d.Failure.Message)
	}
	return places
}

// dropMaskedDefinitions drops the definitions of classes whose names were in the message only as data, such as the surname Field.
func dropMaskedDefinitions(failure *schemas.Failure) {
	text := failure.Message
	for _, frame := range failure.Frames {
		text += "\n" + frame.Code
	}
	failure.Definitions = slices.DeleteFunc(failure.Definitions, func(each schemas.Definition) bool { return !strings.Contains(text, each.Name) })
	for i := range failure.Wrappers {
		dropMaskedDefinitions(&failure.Wrappers[i])
	}
}

// withMaskedMessages returns a copy of the contents with the failure masked as a maintainer will get
// it, and reports whether anything was masked.
func (r *request) withMaskedMessages(contents bundle.Contents, sources quotes.Sources, checked checkedRun) (bundle.Contents, bool) {
	d := &contents.Description
	encoded, _ := json.Marshal(d.Failure)
	d.Failure = schemas.Failure{}
	_ = json.Unmarshal(encoded, &d.Failure)
	messagesAlone := bundle.Contents{Description: *d}
	messagesAlone.Description.Symptom = nil
	places := r.maskQuotes(&messagesAlone, nil, sources, checked)
	d.Failure, d.Notes = messagesAlone.Description.Failure, slices.Concat(d.Notes, r.noteData(places))
	return contents, len(places) > 0 && !r.NoMaskData
}

// unmaskedPart returns the text that the user passed to --warning. If some of its words are masked in the message, it returns only the
// longest unmasked word. That is enough to find the warning again, because the rest of the message is compared too.
func unmaskedPart(subject, masked string) string {
	masked = strings.ToLower(masked)
	words := strings.Fields(subject)
	kept := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.Contains(masked, strings.ToLower(word)) })
	if len(kept) == len(words) {
		return subject
	}
	return slices.MaxFunc(append(kept, ":"), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
}

// noteData returns a note that lists where data was masked, or would have been.
func (r *request) noteData(places []string) []schemas.Note {
	switch where := english.WordSeries(places, "and"); {
	case len(places) == 0:
		return nil
	case r.NoMaskData:
		return []schemas.Note{{Kind: schemas.NoteQuotesData, Text: "Your data is not masked, and may appear in " + where + ". To mask it, capture without --no-mask-data."}}
	default:
		return []schemas.Note{{Kind: schemas.NoteMaskedData, Text: "Values that may be private data are masked in " + where + ": " + quotes.Legend + "."}}
	}
}
