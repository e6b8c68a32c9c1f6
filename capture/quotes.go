package capture

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/schemas"
)

// hideQuotes takes the data's strings out of column names, where a pivot puts them. In the failure's
// message and the logs they may be the very clue, so there it points them out, unless told to mask.
func hideQuotes(contents *bundle.Contents, quotes []string, maskAll bool) {
	if len(quotes) == 0 {
		return
	}
	slices.SortFunc(quotes, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for i, quote := range slices.Compact(quotes) {
		// It reads as a stand-in's word does, so that the two messages still agree.
		word := "zq" + strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(i))
		escaped, _ := json.Marshal(quote)
		pairs = append(pairs, quote, word, strings.Trim(string(escaped), `"`), word)
	}
	hide, d := strings.NewReplacer(pairs...).Replace, &contents.Description
	var columns func([]schemas.Variable)
	columns = func(variables []schemas.Variable) {
		for _, variable := range variables {
			for i := range variable.Columns {
				variable.Columns[i].Name = hide(variable.Columns[i].Name)
			}
			columns(variable.Items)
		}
	}
	columns(d.Variables)
	for i, standIn := range d.StandIns {
		if standIn.Kind == schemas.StatementStandIn {
			d.StandIns[i].Recipe = editRecipe(standIn.Recipe, func(key, text string) string {
				return map[bool]string{true: hide(text), false: text}[key == "name"]
			})
		}
	}
	var places []string
	if said := messages(d.Failure); hide(said) != said {
		places = append(places, "the failure's message")
	}
	for i, log := range contents.Files {
		if hidden := hide(string(log.Data)); hidden != string(log.Data) {
			if places = append(places, log.Path); maskAll {
				contents.Files[i].Data = []byte(hidden)
			}
		}
	}
	switch {
	case places == nil:
	case maskAll:
		d.Failure.Message = hide(d.Failure.Message)
		for i := range d.Failure.Causes {
			d.Failure.Causes[i].Message = hide(d.Failure.Causes[i].Message)
		}
		redact.Strings(&d.Diagnosis, hide)
		d.Notes = append(d.Notes, schemas.Note{Kind: schemas.NoteMaskedData, Text: "Strings of the data are masked in " + strings.Join(places, " and ") + "."})
	default:
		d.Notes = append(d.Notes, schemas.Note{Kind: schemas.NoteQuotesData, Text: "Strings of the data are quoted in " + strings.Join(places, " and ") + ". Capturing with --mask-data hides them."})
	}
}

// editRecipe replaces each string in a recipe, given the key that it stands under.
func editRecipe(recipe json.RawMessage, edit func(key, text string) string) json.RawMessage {
	var walk func(key string, value any) any
	walk = func(key string, value any) any {
		switch value := value.(type) {
		case string:
			return edit(key, value)
		case []any:
			for i := range value {
				value[i] = walk(key, value[i])
			}
		case map[string]any:
			for name := range value {
				value[name] = walk(name, value[name])
			}
		}
		return value
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(string(recipe)))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // it has been read as JSON once already
	edited, _ := json.Marshal(walk("", value))
	return edited
}
