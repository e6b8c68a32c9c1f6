package capture

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds data that is written directly in the code. Such data is included in the bundle unmasked, so the reporter is warned.

const (
	// A statement with at least this many numbers or names counts as a table.
	minLiteralNumbers, minLiteralNames = 12, 4
	maxLiteralPlaces                   = 8
)

var (
	// userFacingStatement matches a statement whose strings are messages for the program's user.
	userFacingStatement = regexp.MustCompile(`^\s*(raise|assert|[rRuU]?["'])|(?i)\b(print|warn|warning|info|debug|error|exception|exit|skip|xfail|` +
		`\w*title|\w*label|legend|annotate|add_argument|ArgumentParser|get_ipython)\(|\b(help|description|reason|match|title) ?=`)
	personOrAddress = regexp.MustCompile(`^\p{Lu}\p{Ll}+(,? \p{Lu}[\p{Ll}'-]+){1,2}$|^[\w.+-]+@[\w-]+\.\w+|^[\d -]{11,}$`)
	properName      = regexp.MustCompile(`^\p{Lu}\p{Ll}+$|^\d{4}-\d\d-\d\d|^[^\x00-\x7f]+$`)
	listedNumber    = regexp.MustCompile(`\d\s*[,\]]`)
	settingValue    = regexp.MustCompile(`(?m)[:=-] +["']?(\pL[^"'\r\n#]*\pL)`)
	assignedName    = regexp.MustCompile(`^\s*([\pL_][\w.]*)\s*(:[^=]+)?=[^=]`)
)

// noteLiteralData returns a note that lists where the bundle's code and files contain prose, personal details or tables.
func noteLiteralData(contents bundle.Contents, code *userCode, prompts maskedPrompts, bundlePath func(string) string) []schemas.Note {
	var places []string
	add := func(where string, outline pysource.Outline) {
		if found := literalData(outline); found != nil {
			places = append(places, fmt.Sprintf("%s (%s)", where, firstFew(found, 3)))
		}
	}
	for _, cell := range code.session.Cells[:len(contents.Cells)] {
		add(fmt.Sprint("cell ", cell.Number), code.outlines.of(cell.Code).Untimed())
	}
	for _, name := range slices.Sorted(maps.Keys(code.sources)) {
		add(bundlePath(name), code.outlines.of(code.sources[name]))
	}
	for _, file := range contents.Files {
		if holdsLiteralData(file, prompts[file.Path] != nil) {
			places = append(places, file.Path)
		}
	}
	if places == nil {
		return nil
	}
	text := "Text or values that may be private data are written in " + firstFew(places, maxLiteralPlaces) + ", and are in the bundle unchanged."
	return []schemas.Note{{Kind: schemas.NoteLiteralData, Text: text}}
}

func firstFew(list []string, most int) string {
	if len(list) <= most {
		return strings.Join(list, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(list[:most], ", "), len(list)-most)
}

// literalData lists the statements that contain literal data, each by the variable that it sets or else by its line number.
func literalData(outline pysource.Outline) (found []string) {
	lineStarts := []int{0}
	for line := range strings.Lines(outline.Code) {
		lineStarts = append(lineStarts, lineStarts[len(lineStarts)-1]+len(line))
	}
	for i, statement := range outline.Statements {
		hasBody := i+1 < len(outline.Statements) && outline.Statements[i+1].First <= statement.Last
		if hasBody || statement.Last >= len(lineStarts) {
			continue
		}
		from, to := lineStarts[statement.First-1], lineStarts[statement.Last]
		if text := outline.Code[from:to]; containsData(outline, from, to) && !userFacingStatement.MatchString(text) {
			name := fmt.Sprint("line ", statement.First)
			if parts := assignedName.FindStringSubmatch(text); parts != nil {
				name = parts[1]
			}
			found = appendUnique(found, name)
		}
	}
	return found
}

func containsData(outline pysource.Outline, from, to int) bool {
	first, _ := slices.BinarySearchFunc(outline.Strings, from, func(span pysource.Span, at int) int { return span.Start - at })
	names := 0
	for _, span := range outline.Strings[first:] {
		if span.Start >= to {
			break
		}
		text := outline.Text(span)
		if quotes.IsProse(text) || personOrAddress.MatchString(text) || strings.Contains(text, "\n") && holdsRows(text) {
			return true
		}
		if properName.MatchString(text) {
			names++
		}
	}
	code := outline.Code[from:to]
	return names >= minLiteralNames || strings.Count(code, ",") >= minLiteralNumbers-1 && len(listedNumber.FindAllString(code, minLiteralNumbers)) == minLiteralNumbers
}

// holdsLiteralData reports whether a file other than a Python module contains such text that masking has not replaced.
func holdsLiteralData(file bundle.File, isMasked bool) bool {
	text := string(file.Data)
	mask := promptMasker(file.File, quotes.NewPublic())
	switch {
	case file.Role == schemas.ScriptRole:
		return slices.ContainsFunc(quotedWords.FindAllString(shellComment.ReplaceAllString(text, ""), -1), quotes.IsProse)
	case mask == nil: // a list of words, or a document
		return file.Role == schemas.ResourceRole && slices.Contains(promptEndings, path.Ext(file.Path)) && len(strings.Fields(text)) >= minLiteralNames
	case !isMasked && mask(text) != text:
		return true
	}
	return slices.ContainsFunc(settingValue.FindAllStringSubmatch(text, -1), func(parts []string) bool { return personOrAddress.MatchString(parts[1]) })
}
