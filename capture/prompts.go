package capture

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// This file masks the prompts and the examples in configuration files and in packages' resources.

// maskedPrompts maps the path of each file that had some to its content with them.
type maskedPrompts map[string][]byte

func (p maskedPrompts) places() []string { return slices.Sorted(maps.Keys(p)) }

var promptEndings = []string{"", ".txt", ".md", ".jinja", ".jinja2", ".j2", ".prompt", ".tmpl"}

// promptMasker returns the function that masks a file's text, or nil for a file that holds no prompts.
func promptMasker(file schemas.File, public *quotes.Public) func(string) string {
	name := path.Base(file.Path)
	switch {
	case file.Role != schemas.ConfigRole && file.Role != schemas.ResourceRole, slices.Contains(toolSettings, name):
		return nil
	case python.Lists().IsConfig(name) || path.Ext(name) == ".json":
		return func(text string) string { return public.MaskSettings(file.Path, text) }
	case slices.Contains(promptEndings, path.Ext(name)) && quotes.IsPromptFile(file.Path):
		return public.MaskProse
	}
	return nil
}

// maskPrompts leaves the files that the user has included, and the words that the Python code spells.
func maskPrompts(contents *bundle.Contents, code *userCode, included []string, place func(string) string) maskedPrompts {
	prompts, public := maskedPrompts{}, quotes.NewPublic()
	var chosen []string
	for name := range code.project {
		if under(included, name) {
			chosen = append(chosen, place(name))
		}
	}
	for _, cell := range contents.Cells {
		public.AddCode(cell.Code)
	}
	for _, file := range contents.Files {
		if file.IsPython() {
			public.AddCode(string(file.Data))
		}
	}
	for i, file := range contents.Files {
		mask := promptMasker(file.File, public)
		if mask == nil || slices.Contains(chosen, file.Path) {
			continue
		}
		var masked bytes.Buffer
		if isText, err := redact.Stream(&masked, bytes.NewReader(file.Data), mask); isText && err == nil && !bytes.Equal(masked.Bytes(), file.Data) {
			prompts[file.Path], contents.Files[i].Data = file.Data, masked.Bytes()
		}
	}
	return prompts
}

// with returns contents in which some of the files have their real text.
func (p maskedPrompts) with(contents bundle.Contents, paths []string) bundle.Contents {
	contents.Files = slices.Clone(contents.Files)
	for i, file := range contents.Files {
		if slices.Contains(paths, file.Path) {
			contents.Files[i].Data = p[file.Path]
		}
	}
	return contents
}

// neededPrompts returns the fewest files with whose real text the failure comes back, or nil if it does not with all of them.
func (c checker) neededPrompts(ctx context.Context) []string {
	return fewest(c.prompts.places(), func(paths []string) bool { return c.reproduces(ctx, c.prompts.with(*c.contents, paths)) })
}

// restorePrompts puts back the real text that the failure needs, and reports whether it needs any.
// A run that stopped before the failure only shows that the masked text will not do, which is no reason to send the real one.
func (c checker) restorePrompts(ctx context.Context, run *schemas.Replay) bool {
	if !cameAsFar(&c.contents.Description.Failure, run.Failure) {
		return false
	}
	needed := c.neededPrompts(ctx)
	*c.contents = c.prompts.with(*c.contents, needed)
	maps.DeleteFunc(c.prompts, func(path string, _ []byte) bool { return slices.Contains(needed, path) })
	if needed != nil {
		text := "The failure does not come back with made-up prompts, so the real ones are inside, in " + english.WordSeries(needed, "and") + ". Read them before you send the bundle."
		c.contents.Description.Notes = append(c.contents.Description.Notes, schemas.Note{Kind: schemas.NoteLiteralData, Text: text})
	}
	return needed != nil
}

// advisePrompts adds to a check the files whose masked text keeps the code from coming to the failure, and reports whether there are any.
func (c checker) advisePrompts(ctx context.Context, check *schemas.Check, run *schemas.Replay) bool {
	if cameAsFar(&c.contents.Description.Failure, run.Failure) {
		return false
	}
	needed := c.neededPrompts(ctx)
	for _, path := range needed {
		check.Real = append(check.Real, "--include", path)
	}
	if needed != nil {
		check.Reason = "The code does not run with the made-up words in " + english.WordSeries(needed, "and") + ". " + run.Reason
	}
	return needed != nil
}
