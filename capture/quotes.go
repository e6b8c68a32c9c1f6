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

// checkedRun is what the check said, where it could not reach the data.
type checkedRun struct {
	text string
	// reproduced means that text has the failure's own message, as it is on stand-ins.
	reproduced bool
}

func checkedRunOf(run *schemas.Replay) checkedRun {
	checked := checkedRun{text: run.Output, reproduced: run.Verdict == schemas.Reproduced && run.Match == schemas.Exact && !run.Reworded}
	if run.Failure != nil {
		for _, said := range messages(run.Failure) {
			checked.text += "\n" + *said
		}
	}
	return checked
}

// sharedFolder matches those of the machine's that the sandbox lets code read, and that hold data on some machines.
var sharedFolder = regexp.MustCompile(`(^|[\s'"=:])/(opt|usr/local|usr/share)(/|$)`)

// checkReachesData reports whether the check may read real data, however it is isolated.
func checkReachesData(code *userCode, d schemas.Description, in *inputs) bool {
	return slices.ContainsFunc(slices.Concat(code.strings, in.files, []string{code.session.WorkDir}), sharedFolder.MatchString) ||
		slices.ContainsFunc(d.Hub, func(r schemas.HubRepository) bool { return r.Kind == schemas.HubDataset })
}

// messages returns all that a failure says in words.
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

// quotedEvidence returns the diagnoses' lines that are from a message or a log, and not in reprobox's own words.
func quotedEvidence(contents *bundle.Contents) (lines []*string) {
	d := &contents.Description
	if len(d.Diagnosis) == 0 {
		return nil
	}
	said := d.Failure.Type + ": " + d.Failure.Message
	for _, cause := range d.Failure.Causes {
		said += "\n" + cause.Type + ": " + cause.Message
	}
	for _, log := range contents.Files {
		said += string(log.Data)
	}
	said = strings.ToValidUTF8(ansi.Strip(said), "")
	for _, diagnosis := range d.Diagnosis {
		for i, line := range diagnosis.Evidence {
			if strings.Contains(said, strings.TrimSuffix(ansi.Strip(line), "…")) {
				lines = append(lines, &diagnosis.Evidence[i])
			}
		}
	}
	return lines
}

// quoting is a text that may quote the data.
type quoting struct {
	quotes.Text
	// place names it for the user.
	place string
	set   func(string)
}

func quotingTexts(contents *bundle.Contents, evidence []*string, checked checkedRun) (list []quoting) {
	failure := &contents.Description.Failure
	for _, text := range slices.Concat(messages(failure), evidence) {
		// The other two kinds have only reprobox's own words.
		if text == &failure.Message && contents.Description.Symptom.Compares() {
			continue
		}
		compared := checked.reproduced && text == &failure.Message
		list = append(list, quoting{quotes.Text{Value: *text, Compared: compared}, "the failure's message", func(masked string) { *text = masked }})
	}
	for i, file := range contents.Files {
		if file.Kind == schemas.LogFile {
			list = append(list, quoting{quotes.Text{Value: string(file.Data)}, file.Path, func(masked string) { contents.Files[i].Data = []byte(masked) }})
		}
	}
	return list
}

// maskQuotes masks the texts unless that is turned off, and names those that have anything to mask.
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
			places = withNew(places, each.place)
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

// dropMaskedDefinitions drops those of the classes that a message named only by chance, as it does for a Mr Field.
func dropMaskedDefinitions(failure *schemas.Failure) {
	said := failure.Message
	for _, frame := range failure.Frames {
		said += "\n" + frame.Code
	}
	failure.Definitions = slices.DeleteFunc(failure.Definitions, func(each schemas.Definition) bool { return !strings.Contains(said, each.Name) })
	for i := range failure.Wrappers {
		dropMaskedDefinitions(&failure.Wrappers[i])
	}
}

// withMaskedMessages returns a copy of some contents whose failure is as a maintainer will have it, and reports whether that differs.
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

// unmaskedPart returns the words by which the user named a warning or, if its masked message lacks some, the longest
// that it has. One is enough to find it again, since the rest of the message is compared.
func unmaskedPart(subject, masked string) string {
	masked = strings.ToLower(masked)
	words := strings.Fields(subject)
	kept := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.Contains(masked, strings.ToLower(word)) })
	if len(kept) == len(words) {
		return subject
	}
	return slices.MaxFunc(append(kept, ":"), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
}

// noteData says where data was masked, or would have been.
func (r *request) noteData(places []string) []schemas.Note {
	switch where := english.WordSeries(places, "and"); {
	case len(places) == 0:
		return nil
	case r.NoMaskData:
		return []schemas.Note{{Kind: schemas.NoteQuotesData, Text: "Data is not masked, and may be quoted in " + where + ". Capture without --no-mask-data to mask it."}}
	default:
		return []schemas.Note{{Kind: schemas.NoteMaskedData, Text: "What may be data is masked in " + where + ": " + quotes.Legend + "."}}
	}
}
