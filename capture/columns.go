package capture

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/schemas"
)

// This file decides which column names a bundle may contain. A pivot, a transposition or a JSON object turns values into column
// names, so a name counts as private data unless there is evidence that it is not.

// libraryWords are the words that pandas and scikit-learn use in generated column names.
var libraryWords = strings.Fields(`index level unnamed count size mean median std var min max sum first last nunique proportion
	value variable left right merge none target x y`)

// vocabulary holds the words that appear in the code or in the real headers of its tables.
type vocabulary struct {
	words map[string]bool
	// aliases maps each name that is private data to its replacement.
	aliases map[string]string
}

func newVocabulary(code *userCode, cells []schemas.Cell, headers []string) *vocabulary {
	v := &vocabulary{words: map[string]bool{}, aliases: map[string]string{}}
	texts := slices.Concat(libraryWords, headers, code.strings, slices.Collect(maps.Keys(code.words)))
	for _, cell := range cells {
		texts = append(texts, cell.Code)
	}
	for _, text := range texts {
		for _, word := range quotes.Words(text) {
			v.words[word] = true
		}
	}
	return v
}

func (v *vocabulary) has(word string) bool { return v.words[word] }

// name returns a column's name, or an alias if the name is data. A number no greater than the column count is treated as a position.
func (v *vocabulary) name(name string, columns int) string {
	isData := func(word string) bool {
		stem := strings.TrimRight(word, "0123456789")
		position, err := strconv.Atoi(word[len(stem):])
		return !v.has(word) && (err != nil || position > columns || stem != "" && !v.has(stem))
	}
	if !slices.ContainsFunc(quotes.Words(name), isData) {
		return name
	}
	if v.aliases[name] == "" {
		v.aliases[name] = quotes.MadeUp("n", len(v.aliases))
	}
	return v.aliases[name]
}

func (v *vocabulary) hideInVariables(variables []schemas.Variable) {
	for _, variable := range variables {
		columns := len(variable.Columns)
		if len(variable.Shape) == 2 && variable.Shape[1] != nil {
			columns = int(*variable.Shape[1])
		}
		for i := range variable.Columns {
			variable.Columns[i].Name = v.name(variable.Columns[i].Name, columns)
		}
		v.hideInVariables(variable.Items)
	}
}

// hideInRecipe replaces the private names of columns, index levels and array fields in a statement's recipe.
func (v *vocabulary) hideInRecipe(recipe json.RawMessage) json.RawMessage {
	var decoded any
	decoder := json.NewDecoder(strings.NewReader(string(recipe)))
	decoder.UseNumber()
	_ = decoder.Decode(&decoded) // it has already been parsed once
	v.hideInParts(decoded, 0)
	edited, _ := json.Marshal(decoded)
	return edited
}

func (v *vocabulary) hideInParts(value any, columns int) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			v.hideInParts(item, len(value))
		}
	case map[string]any:
		if _, isColumn := value["dtype"].(string); isColumn && value["name"] != nil {
			value["name"] = v.label(value["name"], columns)
		}
		if fields, ok := value["dtype"].([]any); ok && value["type"] == "array" {
			for _, field := range fields {
				if pair, ok := field.([]any); ok && len(pair) == 2 {
					pair[0] = v.label(pair[0], len(fields))
				}
			}
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			v.hideInParts(value[key], 0)
		}
	}
}

// label is like name, for a label of any type. The label of a MultiIndex is a list.
func (v *vocabulary) label(label any, columns int) any {
	if levels, ok := label.([]any); ok {
		for i := range levels {
			levels[i] = v.label(levels[i], columns)
		}
		return levels
	}
	if name := fmt.Sprint(label); label != nil && v.name(name, columns) != name {
		return v.name(name, columns)
	}
	return label
}
