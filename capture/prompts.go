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

// This file masks the prompts and examples in configuration files and package resources.

// maskedPrompts maps the path of each file whose prompts were masked to its content before that masking.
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

// maskPrompts masks the prompts in the contents.
// It skips the files that the user included explicitly, and the words that appear in the Python code.
func maskPrompts(contents *bundle.Contents, code *userCode, included []string, bundlePath func(string) string) maskedPrompts {
	prompts, public := maskedPrompts{}, quotes.NewPublic()
	var chosen []string
	for name := range code.project {
		if under(included, name) {
			chosen = append(chosen, bundlePath(name))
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

// neededPrompts returns a small set of files whose real text reproduces the failure, or nil if even the real text of all files does not.
func (c checker) neededPrompts(ctx context.Context) []string {
	return minimalSubset(c.prompts.places(), func(paths []string) bool { return c.reproduces(ctx, c.prompts.with(*c.contents, paths)) })
}

// restorePrompts puts back the real text that the failure needs, and reports whether it needs any.
// A run that stopped before the failure point only shows that the masked text breaks the code, which is no reason to share the real text.
func (c checker) restorePrompts(ctx context.Context, run *schemas.Replay) bool {
	if !reachedFailurePoint(&c.contents.Description.Failure, run.Failure) {
		return false
	}
	needed := c.neededPrompts(ctx)
	*c.contents = c.prompts.with(*c.contents, needed)
	maps.DeleteFunc(c.prompts, func(path string, _ []byte) bool { return slices.Contains(needed, path) })
	if needed != nil {
		text := "The failure does not reproduce with masked prompts, so the bundle contains the real prompts in " +
			english.WordSeries(needed, "and") + ". Read them before you send the bundle."
		c.contents.Description.Notes = append(c.contents.Description.Notes, schemas.Note{Kind: schemas.NoteLiteralData, Text: text})
	}
	return needed != nil
}

// advisePrompts records in the check the files whose masked text stops the code from reaching the
// failure, and reports whether there are any.
func (c checker) advisePrompts(ctx context.Context, check *schemas.Check, run *schemas.Replay) bool {
	if reachedFailurePoint(&c.contents.Description.Failure, run.Failure) {
		return false
	}
	needed := c.neededPrompts(ctx)
	for _, path := range needed {
		check.Real = append(check.Real, "--include", path)
	}
	if needed != nil {
		check.Reason = "The code does not run with the masked text in " + english.WordSeries(needed, "and") + ". " + run.Reason
	}
	return needed != nil
}
