package export

import (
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

// pyText spells a text as Python, as it is where that is safe. Go's escapes are Python's too.
func pyText(text string) string {
	odd := strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) })
	for _, quotes := range []string{`"""`, "'''"} {
		if !odd && strings.HasSuffix(text, "\n") && !strings.Contains(text, quotes) {
			return "r" + quotes + text + quotes
		}
	}
	return strconv.Quote(text)
}

// pyBytes spells an expression for a file's content.
func pyBytes(data []byte) string {
	if utf8.Valid(data) {
		return pyText(string(data)) + ".encode()"
	}
	return fmt.Sprintf("base64.b64decode(%q)", base64.StdEncoding.EncodeToString(data))
}

// decode reads JSON with its numbers as they are spelled.
func decode(data json.RawMessage) (value any) {
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // the bundle's reader has checked it
	return value
}

// pyValue spells decoded JSON as Python, on one line where it fits.
func pyValue(value any, indent string) string {
	var items []string
	brackets := "[]"
	switch value := value.(type) {
	case nil:
		return "None"
	case bool:
		return map[bool]string{true: "True", false: "False"}[value]
	case string:
		return strconv.Quote(value)
	case []any:
		for _, item := range value {
			items = append(items, pyValue(item, indent+"    "))
		}
	case map[string]any:
		brackets = "{}"
		leading := []string{"count", "type", "name", "format"}
		for _, key := range slices.SortedFunc(maps.Keys(value), func(a, b string) int {
			return 2*(slices.Index(leading, b)-slices.Index(leading, a)) + strings.Compare(a, b)
		}) {
			items = append(items, strconv.Quote(key)+": "+pyValue(value[key], indent+"    "))
		}
	default:
		return fmt.Sprint(value)
	}
	if line := strings.Join(items, ", "); len(indent+line) <= 110 && !strings.Contains(line, "\n") {
		return brackets[:1] + line + brackets[1:]
	}
	return brackets[:1] + "\n" + indent + "    " + strings.Join(items, ",\n"+indent+"    ") + ",\n" + indent + brackets[1:]
}

// comment keeps a stranger's text on its one line.
func comment(text string) string {
	return "# " + strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || unicode.IsSpace(r) }), " ") + "\n"
}
