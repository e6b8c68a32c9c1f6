package capture

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/schemas"
)

// This file masks private data in the names that a replay uses to find things: the test id and file names.

// maskedNames records the names that contained data. Paths are in the form that the bundle uses.
type maskedNames struct {
	// files maps a real path to its masked path, and patterns maps it to a glob that --include accepts.
	files, patterns map[string]string
	test            bool
}

func (n *maskedNames) masked(name string) string  { return lookUp(n.files, name) }
func (n *maskedNames) pattern(name string) string { return lookUp(n.patterns, name) }

func lookUp(names map[string]string, name string) string {
	if other, ok := names[name]; ok {
		return other
	}
	return name
}

func (n *maskedNames) places() (places []string) {
	if n.test {
		places = append(places, "the test id")
	}
	if len(n.files) > 0 {
		places = append(places, "file names")
	}
	return places
}

// maskNames masks the names in the contents, unless --no-mask-data is set. test is the real test id.
// For a bundle of a single test, it also completes the pytest command.
func (r *request) maskNames(contents *bundle.Contents, test string, secrets masking, sources quotes.Sources) *maskedNames {
	d, names := &contents.Description, &maskedNames{files: map[string]string{}, patterns: map[string]string{}}
	if !r.NoMaskData {
		names.maskFiles(d, secrets.code, sources)
		if masked := maskTest(test, *d, sources); masked != test {
			secrets.Quietly(func() { d.Failure.Test, names.test = secrets.Text(masked), true })
		}
	}
	if r.test != "" {
		cell := &contents.Cells[0]
		cell.Source, cell.Code, d.Source.Name = r.testCommand(selection(d.Failure.Test))
		secrets.Quietly(func() {
			cell.Source, cell.Code, d.Source.Name = secrets.Text(cell.Source), secrets.Text(cell.Code), secrets.Text(d.Source.Name)
		})
	}
	return names
}

var shortNumber = regexp.MustCompile(`\b\d{1,3}\b`)

func maskTest(test string, d schemas.Description, sources quotes.Sources) string {
	id := quotes.Text{Value: test}
	if len(d.StandIns)+len(d.LeftOut) == 0 { // without input data, a short number is only a case's index
		sources.Public.AddSizes(strings.Join(shortNumber.FindAllString(id.Value, -1), " "))
	}
	return quotes.NewMasker(sources, id).MaskName(id)
}

// selection returns the part of a test id after the file name, shortened until it has no placeholder
// and is still an id that pytest accepts.
func selection(id string) string {
	inFile := strings.TrimPrefix(id, fileOfTest(id))
	if !quotes.HasPlaceholder(inFile) {
		return inFile
	}
	before := quotes.BeforePlaceholder(inFile)
	if function, _, isCase := strings.Cut(before, "["); isCase {
		return function
	}
	return before[:strings.LastIndex(before, "::")]
}

func (n *maskedNames) maskFiles(d *schemas.Description, code *userCode, sources quotes.Sources) {
	var paths []string
	for _, standIn := range d.StandIns {
		isDownload := slices.ContainsFunc(d.Downloads, func(each schemas.Download) bool { return each.StandIn == standIn.Name })
		if standIn.Kind == schemas.FileStandIn && !isDownload {
			paths = append(paths, standIn.Name)
		}
	}
	lists := code.listsFolders() ||
		slices.ContainsFunc(code.strings, func(literal string) bool { return strings.Contains(literal, "*.") })
	for _, renamed := range quotes.MaskPaths(sources, slices.Concat(paths, d.LeftOut), code.strings, lists) {
		n.files[renamed.Real], n.patterns[renamed.Real] = renamed.Masked, renamed.Pattern
		if slices.Contains(d.LeftOut, renamed.Real) { // no replay has the file, so its name only appears in advice
			n.files[renamed.Real] = renamed.Pattern
		}
	}
	renameFiles(d, n.masked, n.pattern)
	d.LeftOut, d.LeftOutAtFailure = slices.Compact(d.LeftOut), slices.Compact(d.LeftOutAtFailure)
}

// renameFiles replaces the paths of the files that are not bundled, and the paths in the flags that would include them.
func renameFiles(d *schemas.Description, name, flag func(string) string) {
	d.StandIns = slices.Clone(d.StandIns)
	for i := range d.StandIns {
		if standIn := &d.StandIns[i]; standIn.Kind == schemas.FileStandIn {
			standIn.Name = name(standIn.Name)
			redact.Strings(&standIn.Real, flag)
		}
	}
	for _, list := range []any{&d.LeftOut, &d.LeftOutAtFailure, d.Hosted} {
		redact.Strings(list, name)
	}
}

// restoreNames unmasks a file name if a run looked for that file, which shows that the code computes the name without the data.
// It also unmasks the names that differ from that name only in their digits.
func (c checker) restoreNames(ctx context.Context, run *schemas.Replay) bool {
	if run.Failure == nil || c.checked.text == "" {
		return false
	}
	series := func(name string) string {
		return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return '0' <= r && r <= '9' }), "0")
	}
	restored := map[string]string{}
	for sought := range c.names.files {
		if !strings.Contains(run.Failure.Message, path.Base(sought)) {
			continue
		}
		for name, masked := range c.names.files {
			if series(name) == series(sought) && masked != c.names.patterns[name] {
				restored[masked] = name
			}
		}
	}
	if len(restored) == 0 {
		return false
	}
	other := *c.contents
	renameFiles(&other.Description, func(name string) string { return lookUp(restored, name) }, func(flag string) string { return flag })
	if !c.adopt(ctx, other) {
		return false
	}
	maps.DeleteFunc(c.names.files, func(_, masked string) bool { return restored[masked] != "" })
	return true
}
