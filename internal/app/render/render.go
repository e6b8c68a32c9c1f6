// Package render turns a bundle into one of the formats that need no reprobox.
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
}

// IsReport reports whether a format is one that a Form can lay out.
func IsReport(format string) bool { return format == "markdown" || format == "html" }

// Bundle returns a bundle in a format.
func Bundle(ctx context.Context, b *source.Source, options Options) (string, error) {
	switch options.Format {
	case "markdown", "html":
		return wholeReport(ctx, b, options)
	case "script":
		return export.Script(ctx, b.Bundle)
	case "ipynb":
		return export.Notebook(ctx, b.Bundle)
	case "pytest":
		return export.Pytest(ctx, b.Bundle)
	case "requirements":
		return export.Requirements(b.Description), nil
	}
	return "", fmt.Errorf("--format %s is none of markdown, html, script, ipynb, pytest and requirements", options.Format)
}

func wholeReport(ctx context.Context, b *source.Source, options Options) (string, error) {
	about := Subject(ctx, b.Bundle)
	about.Address = b.Address
	if b.Kind == source.File {
		about.Address = filepath.Base(b.Address) // the folder is private, and of no use to a reader
	}
	document, err := report.Whole(about, options.Form)
	if err != nil {
		return "", err
	}
	if options.Format == "html" {
		return document.HTML()
	}
	return document.Markup(options.Format, 0), nil
}

// Subject is a bundle as a report has it, with no address yet.
func Subject(ctx context.Context, b *bundle.Bundle) report.Subject {
	script, _ := export.Script(ctx, b) // with too much data for a script, the report shows the cells
	return report.Subject{Inspection: b.Inspection, Script: script}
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
