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
func (r *request) hideQuotes(contents *bundle.Contents, quotes []string) {
	if len(quotes) == 0 {
		return
	}
	hide, d := quoteHider(quotes), &contents.Description
	hideInColumns(d.Variables, hide)
	hideInRecipes(d.StandIns, hide)
	places := strings.Join(placesOfQuotes(contents, hide), " and ")
	if places == "" {
		return
	}
	if !r.MaskData {
		d.Notes = append(d.Notes, schemas.Note{Kind: schemas.NoteQuotesData, Text: "Strings of the data are quoted in " + places + ". Capturing with --mask-data hides them."})
		return
	}
	for i, log := range contents.Files {
		contents.Files[i].Data = []byte(hide(string(log.Data)))
	}
	d.Failure.Message = hide(d.Failure.Message)
	for i := range d.Failure.Causes {
		d.Failure.Causes[i].Message = hide(d.Failure.Causes[i].Message)
	}
	for i := range d.Failure.Wrappers {
		d.Failure.Wrappers[i].Message = hide(d.Failure.Wrappers[i].Message)
	}
	redact.Strings(d.Failure.LastError, hide)
	redact.Strings(&d.Diagnosis, hide)
	d.Notes = append(d.Notes, schemas.Note{Kind: schemas.NoteMaskedData, Text: "Strings of the data are masked in " + places + "."})
}

// quoteHider returns a function that replaces each of the quotes by a word of its own.
func quoteHider(quotes []string) func(string) string {
	slices.SortFunc(quotes, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for i, quote := range slices.Compact(quotes) {
		// Synthetic strings have this form too, so the captured message still matches a replay's.
		word := "zq" + strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(i))
		escaped, _ := json.Marshal(quote)
		pairs = append(pairs, quote, word, strings.Trim(string(escaped), `"`), word)
	}
	return strings.NewReplacer(pairs...).Replace
}

func hideInColumns(variables []schemas.Variable, hide func(string) string) {
	for _, variable := range variables {
		for i := range variable.Columns {
			variable.Columns[i].Name = hide(variable.Columns[i].Name)
		}
		hideInColumns(variable.Items, hide)
	}
}

func hideInRecipes(standIns []schemas.StandIn, hide func(string) string) {
	hideName := func(key, text string) string {
		if key == "name" {
			return hide(text)
		}
		return text
	}
	for i, standIn := range standIns {
		if standIn.Kind == schemas.StatementStandIn {
			standIns[i].Recipe = editRecipe(standIn.Recipe, hideName)
		}
	}
}

// placesOfQuotes names the texts that hiding would change.
func placesOfQuotes(contents *bundle.Contents, hide func(string) string) (places []string) {
	if said := messages(contents.Description.Failure); hide(said) != said {
		places = append(places, "the failure's message")
	}
	for _, log := range contents.Files {
		if text := string(log.Data); hide(text) != text {
			places = append(places, log.Path)
		}
	}
	return places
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
