// Package render converts a bundle to a format that can be used without reprobox. It runs exported code to check it.
package render

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/evidence/results"
	"github.com/reprobox/reprobox/internal/present/export"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/schemas"
)

// Options say what to write.
type Options struct {
	// Format is markdown, html, script, ipynb, pytest or requirements.
	Format string
	// Form names the project whose issue form a report follows, if any.
	Form string
	CheckOptions
}

// IsReport reports whether a format is a report, to which Form applies.
func IsReport(format string) bool { return format == "markdown" || format == "html" }

// Bundle returns a bundle in a format.
func Bundle(ctx context.Context, b *source.Source, options Options) (result schemas.Export, err error) {
	result.Format = options.Format
	switch kind, isCode := codeFormats[options.Format]; {
	case IsReport(options.Format):
		result.Text, result.Check, err = fullReport(ctx, b, options)
	case isCode:
		var made *exported
		if made, err = exportCode(ctx, b.Bundle, kind, options.CheckOptions); err == nil {
			result.Text, result.Check = made.Text, made.check
		}
		if err == nil && made.check.Verdict != "" && made.check.Verdict != schemas.Reproduced && kind.allowsComments {
			result.Text = export.WithComment(result.Text, made.check.Reason)
		}
	case options.Format == "requirements":
		result.Text = export.Requirements(b.Description)
	default:
		err = fmt.Errorf("unknown --format %s: expected markdown, html, script, ipynb, pytest or requirements", options.Format)
	}
	return result, err
}

func fullReport(ctx context.Context, b *source.Source, options Options) (string, *schemas.Check, error) {
	if _, err := report.Whole(report.Subject{Inspection: b.Inspection}, options.Form); err != nil { // reject an unknown form before anything runs
		return "", nil, err
	}
	about, err := Subject(ctx, b.Bundle, options.CheckOptions)
	if err != nil {
		return "", nil, err
	}
	about.Address = b.Address
	if b.Kind == source.File {
		about.Address = filepath.Base(b.Address) // the folder is private, and of no use to a reader
	}
	document, _ := report.Whole(about, options.Form)
	if options.Format == "html" {
		page, err := document.HTML()
		return page, about.ScriptCheck, err
	}
	return document.Markup(options.Format, 0), about.ScriptCheck, nil
}

// Subject returns what a report shows about a bundle, except for its address. The script comes from the user's shrunk copy, if there is
// one.
func Subject(ctx context.Context, b *bundle.Bundle, checking CheckOptions) (report.Subject, error) {
	known := results.Of(b.Digest)
	about := report.Subject{Inspection: b.Inspection, Known: known}
	shown := b
	if small, err := bundle.Open(known.ShrunkPath); err == nil {
		defer small.Close()
		if small.Digest == known.ShrunkDigest {
			shown = small
		}
	}
	made, err := exportCode(ctx, shown, codeFormats["script"], checking)
	if err != nil { // with too much data for a script, the report shows the cells
		return about, ctx.Err()
	}
	code := made.contents.Description
	about.Environment, about.Variables = code.Environment, code.Variables
	if b.IsProject() && !code.IsProject() { // the failure needs none of the project's code, so the report shows none
		about.Description, about.Cells, about.Logs = code, made.contents.Cells, nil
		about.Check, about.IsCall = b.Check, true
	}
	if !code.IsProject() {
		about.Script, about.ScriptLines, about.ScriptCheck, about.ScriptCaveat = made.Text, made.Lines, made.check, made.caveat
	}
	return about, nil
}

// Texts returns a bundle's modules, and those of its included files that are small text files.
func Texts(b *bundle.Bundle) (texts []schemas.Log, err error) {
	const maxTextBytes, maxTotalBytes = 1 << 20, 64 << 20
	total := 0
	err = b.EachFile(func(file schemas.File, content io.Reader) error {
		if file.Kind == schemas.LogFile || file.Size > maxTextBytes || total > maxTotalBytes {
			return nil
		}
		data, err := io.ReadAll(transform.NewReader(content, unicode.BOMOverride(encoding.Nop.NewDecoder())))
		if bytes.IndexByte(data, 0) < 0 {
			texts, total = append(texts, schemas.Log{Name: file.Path, Text: string(data)}), total+len(data)
		}
		return err
	})
	return texts, err
}
