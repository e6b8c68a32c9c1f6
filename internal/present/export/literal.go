package export

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const indentation = "    "

// A string of up to shortText bytes stays on one line.
const shortText = 60

// pyText formats a Python string literal: a raw one where that is safe, and otherwise with Go's escapes, which mean the same in Python.
func pyText(text string) string {
	odd := strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) })
	for _, quotes := range []string{`"""`, "'''"} {
		if !odd && len(text) > shortText && strings.HasSuffix(text, "\n") && !strings.Contains(text, quotes) {
			return "r" + quotes + text + quotes
		}
	}
	return strconv.Quote(text)
}

// pyList formats a Python list, calling format for each item.
func pyList(items []string, format func(string) string) string {
	formatted := make([]string, len(items))
	for i, item := range items {
		formatted[i] = format(item)
	}
	return "[" + strings.Join(formatted, ", ") + "]"
}

// pyBytes returns a Python expression for a file's content.
func pyBytes(data []byte) string {
	if utf8.Valid(data) {
		return pyText(string(data)) + ".encode()"
	}
	return fmt.Sprintf("base64.b64decode(%q)", base64.StdEncoding.EncodeToString(data))
}

// decode parses JSON, and keeps its numbers exactly as written.
func decode(data json.RawMessage) (value any) {
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // the bundle's reader has checked it
	return value
}

// pyValue formats decoded JSON as Python, on one line where it fits.
func pyValue(value any, indent string) string {
	var items []string
	brackets := "[]"
	switch value := value.(type) {
	case nil:
		return "None"
	case bool:
		if value {
			return "True"
		}
		return "False"
	case string:
		return strconv.Quote(value)
	case []any:
		for _, item := range value {
			items = append(items, pyValue(item, indent+indentation))
		}
	case map[string]any:
		brackets = "{}"
		for _, key := range slices.SortedFunc(maps.Keys(value), compareKeys) {
			items = append(items, strconv.Quote(key)+": "+pyValue(value[key], indent+indentation))
		}
	default:
		return fmt.Sprint(value)
	}
	if line := strings.Join(items, ", "); len(indent+line) <= 110 && !strings.Contains(line, "\n") {
		return brackets[:1] + line + brackets[1:]
	}
	return brackets[:1] + "\n" + indent + indentation + strings.Join(items, ",\n"+indent+indentation) + ",\n" + indent + brackets[1:]
}

// compareKeys puts first the keys that say what a recipe is, and the rest in alphabetical order.
func compareKeys(a, b string) int {
	rank := func(key string) int {
		leading := []string{"format", "name", "type", "count"}
		if at := slices.Index(leading, key); at >= 0 {
			return at
		}
		return len(leading)
	}
	return cmp.Or(rank(a)-rank(b), strings.Compare(a, b))
}

// pyTextsByLine formats a dictionary from line numbers to strings.
func pyTextsByLine(texts map[int]string) string {
	var items []string
	for _, line := range slices.Sorted(maps.Keys(texts)) {
		items = append(items, fmt.Sprintf("%d: %s", line, pyText(texts[line])))
	}
	return "{" + strings.Join(items, ", ") + "}"
}

// comment formats untrusted text as a Python comment, and makes sure that it cannot leave its line.
func comment(text string) string {
	return "# " + strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || unicode.IsSpace(r) }), " ") + "\n"
}
