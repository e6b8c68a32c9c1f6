// Package render turns a bundle into one of the formats that need no reprobox, and runs an export before it offers it.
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
	// Form names the project whose bug form a report follows, if any.
	Form string
	Checking
}

// IsReport reports whether a format is one that a Form can lay out.
func IsReport(format string) bool { return format == "markdown" || format == "html" }

// Bundle returns a bundle in a format.
func Bundle(ctx context.Context, b *source.Source, options Options) (result schemas.Export, err error) {
	result.Format = options.Format
	switch kind, isCode := codeFormats[options.Format]; {
	case IsReport(options.Format):
		result.Text, result.Check, err = wholeReport(ctx, b, options)
	case isCode:
		var made *exported
		if made, err = exportCode(ctx, b.Bundle, kind, options.Checking); err == nil {
			result.Text, result.Check = made.Text, made.check
		}
		if err == nil && made.check.Verdict != "" && made.check.Verdict != schemas.Reproduced && kind.takesComments {
			result.Text = export.WithRemark(result.Text, made.check.Reason)
		}
	case options.Format == "requirements":
		result.Text = export.Requirements(b.Description)
	default:
		err = fmt.Errorf("--format %s is none of markdown, html, script, ipynb, pytest and requirements", options.Format)
	}
	return result, err
}

func wholeReport(ctx context.Context, b *source.Source, options Options) (string, *schemas.Check, error) {
	if _, err := report.Whole(report.Subject{Inspection: b.Inspection}, options.Form); err != nil { // before the runs
		return "", nil, err
	}
	about, err := Subject(ctx, b.Bundle, options.Checking)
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

// Subject is a bundle as a report has it, with no address yet. Its script comes from the user's shrunk copy, if there is one.
func Subject(ctx context.Context, b *bundle.Bundle, checking Checking) (report.Subject, error) {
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
	if b.IsProject() && !code.IsProject() { // nothing of the project is needed, so none of it is shown
		about.Description, about.Cells, about.Logs = code, made.contents.Cells, nil
		about.Check, about.IsCall = b.Check, true
	}
	if !code.IsProject() {
		about.Script, about.ScriptLines, about.ScriptCheck, about.ScriptCaveat = made.Text, made.Lines, made.check, made.caveat
	}
	return about, nil
}

// Texts returns a bundle's modules, and those of its included files that are short texts.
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
