package redact

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

// fill puts a text into every string below a value, and gives each list, map and pointer something to hold.
func fill(v reflect.Value, text string, depth int) {
	switch {
	case depth == 0:
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte(`{"` + text + `": ["` + text + `"]}`))
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), text, depth-1)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), text, depth-1)
	case v.Kind() == reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{text: text}))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			field := v.Type().Field(i)
			if field.IsExported() && field.Tag.Get("mask") != "safe" && !strings.Contains(field.Tag.Get("jsonschema"), "enum=") {
				fill(v.Field(i), text, depth-1)
			}
		}
	}
}

func TestEveryFieldIsMaskedUnlessDeclaredSafe(t *testing.T) {
	token := "ghp_" + fake(base62, 36)
	var d schemas.Description
	fill(reflect.ValueOf(&d).Elem(), token, 8)
	before, _ := json.Marshal(d)
	New(Identity{}).Document(&d)
	after, _ := json.Marshal(d)
	if planted := strings.Count(string(before), token); planted < 100 || strings.Contains(string(after), token) {
		t.Errorf("of %d tokens, %d are left in %s", planted, strings.Count(string(after), token), after)
	}
}

func TestSafeFieldsAreLeftAndStillShown(t *testing.T) {
	d := schemas.Description{Failure: schemas.Failure{Kind: "death", Message: "text"}, Packages: []schemas.Package{{Name: "toy"}}}
	Strings(&d, strings.ToUpper)
	var shown string
	Each(&d, func(text string) { shown += text })
	if shown != "deathTEXTtoy" {
		t.Errorf("got %q", shown)
	}
}
