package capture

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprobox/reprobox/python"
)

// This file distinguishes a small text file, such as a template, from a dataset. When in doubt, it assumes a dataset.

// A text with at least this many rows or records is a dataset.
const minDatasetRows = 5

var (
	datasetEnding = regexp.MustCompile(`(?i)\.([cpt]sv|tab|jsonl|ndjson|geojson|dat|data|arff|xml|svg|ipynb|log|eml|mbox|vcf|fast[aq]|p[bgp]m|pdf|crt|cer)$`)
	// dataLine matches a line of numbers, a JSON record, or a row of SQL values.
	dataLine = regexp.MustCompile(`(?i)^([-+.\de\s]*\d[-+.\de\s]*|[{\[]\s*["\d].*[}\]]|(insert into.*)?\(\s*['\d].*\)[,;]?)$`)
)

// smallText returns the size of a file, and whether it is a small text that holds no table or list of records.
func smallText(file string) (size int64, ok bool) {
	if info, err := os.Stat(file); err != nil || info.Size() > python.Lists().ConfigBytes || datasetEnding.MatchString(file) {
		return 0, false
	}
	data, err := os.ReadFile(file)
	if err != nil || !utf8.Valid(data) || slices.Contains(data, 0) {
		return 0, false
	}
	var document any
	if json.Unmarshal(data, &document) == nil {
		return int64(len(data)), !holdsRecords(document, true)
	}
	return int64(len(data)), !holdsRows(string(data))
}

// holdsRows reports whether most of a text's lines look like data, or contain the same delimiter the same number of times.
func holdsRows(text string) bool {
	type shape struct {
		delimiter string
		count     int
	}
	shapes, lines := map[shape]int{}, 0
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		lines++
		if dataLine.MatchString(line) {
			shapes[shape{}]++
		}
		for _, delimiter := range []string{",", "\t", ";", "|"} {
			if count := strings.Count(strings.TrimRight(line, delimiter), delimiter); count > 0 {
				shapes[shape{delimiter, count}]++
			}
		}
	}
	return lines > 1 && slices.ContainsFunc(slices.Collect(maps.Values(shapes)), func(count int) bool {
		return count == lines || count >= minDatasetRows && count*4 >= lines*3
	})
}

// holdsRecords reports whether a JSON value is a top-level list of containers or numbers, or contains
// a container with many items of the same shape.
func holdsRecords(value any, isTop bool) bool {
	items, isList := value.([]any)
	if object, ok := value.(map[string]any); ok {
		items = slices.Collect(maps.Values(object))
	}
	alike := map[string]int{}
	for _, item := range items {
		shape := ""
		switch item := item.(type) {
		case map[string]any:
			if shape = "{" + strings.Join(slices.Sorted(maps.Keys(item)), ","); item["type"] != nil && !isList {
				shape = "" // the properties of a schema
			}
		case []any:
			shape = "["
		case float64:
			if isList {
				shape = "0"
			}
		}
		alike[shape]++
		if shape != "" && (isTop && isList || alike[shape] >= minDatasetRows) || holdsRecords(item, false) {
			return true
		}
	}
	return false
}
