package invocation

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/schemas"
)

var (
	// cellMarker matches a comment's text after its #.
	cellMarker = regexp.MustCompile(`^ ?%%(\s|$)`)
	proseCell  = regexp.MustCompile(`\[(markdown|md|raw)\]`)
)

// readCells returns a file's cells, or nil for a script, which has none.
func readCells(ctx context.Context, path string, python func() (*pyenv.Interpreter, error)) (*schemas.Program, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	program := &schemas.Program{Source: schemas.Source{Name: filepath.Base(path)}}
	// Browsers save a notebook as NAME.ipynb.txt or NAME.json.
	switch name := strings.ToLower(filepath.Base(path)); {
	case strings.HasSuffix(name, ".py"):
		program.Source.Kind = schemas.SourceCells
		program.Cells, err = splitCells(ctx, text, python)
		if err != nil || program.Cells == nil {
			return nil, err
		}
	case strings.Contains(name, ".ipynb") || strings.HasSuffix(name, ".json"):
		program.Source.Kind, program.Source.EventLoop = schemas.SourceNotebook, true
		if program.Cells, err = NotebookCells([]byte(text)); err != nil {
			return nil, fmt.Errorf("reading the notebook %s: %w", path, err)
		}
	default:
		return nil, hint.Add(fmt.Errorf("%s is neither a .ipynb nor a .py file", path), "to run a command, put -- before it")
	}
	if !utf8.ValidString(text) {
		return nil, hint.Add(fmt.Errorf("%s is not UTF-8 text", path), "save it as UTF-8")
	}
	program.Cells = slices.DeleteFunc(program.Cells, func(c schemas.ProgramCell) bool { return onlyComments(c.Source) })
	if len(program.Cells) == 0 {
		return nil, fmt.Errorf("%s %w", path, ErrNoCode)
	}
	return program, nil
}

func onlyComments(source string) bool {
	for line := range strings.Lines(source) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			return false
		}
	}
	return true
}

// splitCells splits a file at its `# %%` comments, and returns nil if it has none. Python's tokenizer
// finds the comments, so that a "# %%" inside a string is ignored.
func splitCells(ctx context.Context, text string, python func() (*pyenv.Interpreter, error)) ([]schemas.ProgramCell, error) {
	if !strings.Contains(text, "%%") {
		return nil, nil
	}
	interpreter, err := python()
	if err != nil {
		return nil, err
	}
	read, err := pyreader.Preferring(interpreter.Executable, interpreter.Version).Read(ctx, text)
	if err != nil {
		return nil, err
	}
	var cells []schemas.ProgramCell
	start, prose := 0, false
	add := func(end int) {
		if !prose {
			cells = append(cells, schemas.ProgramCell{Source: strings.Trim(text[start:end], "\n")})
		}
	}
	for _, span := range read[0].Comments {
		hash, comment := span.Start-1, read[0].Text(span)
		if cellMarker.MatchString(comment) && (hash == 0 || text[hash-1] == '\n') {
			add(hash)
			start, prose = span.End, proseCell.MatchString(comment)
		}
	}
	if start > 0 {
		add(len(text))
	}
	return cells, nil
}

// multiline is a notebook's text, which is a string or a list of lines.
type multiline string

func (m *multiline) UnmarshalJSON(data []byte) error {
	var lines []string
	if err := json.Unmarshal(data, &lines); err != nil {
		return json.Unmarshal(data, (*string)(m))
	}
	*m = multiline(strings.Join(lines, ""))
	return nil
}

// withoutNonFinite replaces NaN, Infinity and -Infinity with null. Python writes them, but they are not valid JSON.
func withoutNonFinite(data []byte) []byte {
	words := [][]byte{[]byte("NaN"), []byte("Infinity"), []byte("-Infinity")}
	var strict []byte
	copied, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch {
		case data[i] == '"':
			inString = !inString
		case inString && data[i] == '\\':
			i++
		case !inString:
			if at := slices.IndexFunc(words, func(word []byte) bool { return bytes.HasPrefix(data[i:], word) }); at >= 0 {
				strict = append(append(strict, data[copied:i]...), "null"...)
				copied = i + len(words[at])
				i = copied - 1
			}
		}
	}
	return append(strict, data[copied:]...)
}

// NotebookCells returns the code cells of a notebook's JSON.
func NotebookCells(data []byte) ([]schemas.ProgramCell, error) {
	var notebook struct {
		Format   int `json:"nbformat"`
		Metadata struct{ Kernelspec struct{ Language string } }
		Cells    []struct {
			Type     string `json:"cell_type"`
			Source   multiline
			Metadata struct{ Tags []string }
		}
	}
	if err := json.Unmarshal(withoutNonFinite(data), &notebook); err != nil {
		if strings.HasPrefix(strings.TrimSpace(string(data)), "<") {
			return nil, hint.Add(fmt.Errorf("it is a web page: %w", err), "download the raw file instead")
		}
		return nil, fmt.Errorf("it is not valid notebook JSON: %w", err)
	}
	if notebook.Cells == nil {
		return nil, hint.Add(fmt.Errorf("it has no cells in notebook format 4 (its format is %d)", notebook.Format), "open and save it in Jupyter")
	}
	if language := notebook.Metadata.Kernelspec.Language; language != "" && !strings.Contains(strings.ToLower(language), "python") {
		return nil, fmt.Errorf("its language is %s, but reprobox runs only Python", language)
	}
	var cells []schemas.ProgramCell
	for _, cell := range notebook.Cells {
		if tags := cell.Metadata.Tags; cell.Type == "code" && !slices.Contains(tags, "skip-execution") {
			cells = append(cells, schemas.ProgramCell{Source: textfile.LineEnds.Replace(string(cell.Source)), MayFail: slices.Contains(tags, "raises-exception")})
		}
	}
	return cells, nil
}
