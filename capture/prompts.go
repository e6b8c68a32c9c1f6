package capture

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"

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

// restorePrompts puts back the real text of the fewest files that the failure needs it of, and reports whether there are any.
func (c checker) restorePrompts(ctx context.Context) bool {
	masked := *c.contents
	with := func(paths []string) bundle.Contents {
		other := masked
		other.Files = slices.Clone(other.Files)
		for i, file := range other.Files {
			if slices.Contains(paths, file.Path) {
				other.Files[i].Data = c.prompts[file.Path]
			}
		}
		return other
	}
	needed := c.prompts.places()
	if len(needed) == 0 || !c.adopt(ctx, with(needed)) {
		return false
	}
	for _, each := range c.prompts.places() {
		fewer := slices.DeleteFunc(slices.Clone(needed), func(other string) bool { return other == each })
		if len(fewer) > 0 && c.adopt(ctx, with(fewer)) {
			needed = fewer
		}
	}
	maps.DeleteFunc(c.prompts, func(path string, _ []byte) bool { return slices.Contains(needed, path) })
	return true
}
