package redact

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Document masks every string that is reachable from a pointer, including map keys and raw JSON. A field's tag can change this:
// `mask:"safe"` marks a field that never holds the user's text, and `mask:"data"` a field that the code reads, such as a path.
func (m *Masker) Document(pointer any) {
	walker{text: m.Text, data: m.Data}.walk(reflect.ValueOf(pointer))
}

// Strings replaces every string that Document would mask.
func Strings(pointer any, replace func(string) string) {
	walker{text: replace, data: replace}.walk(reflect.ValueOf(pointer))
}

// Each visits every string that is reachable from a pointer, including those in safe fields.
func Each(pointer any, visit func(string)) {
	see := func(text string) string {
		visit(text)
		return text
	}
	walker{text: see, data: see, readOnly: true}.walk(reflect.ValueOf(pointer))
}

type walker struct {
	text, data func(string) string
	readOnly   bool
}

func (w walker) walk(v reflect.Value) {
	switch v.Kind() { //nolint:exhaustive // the other kinds hold no text
	case reflect.String:
		v.SetString(w.text(v.String()))
	case reflect.Pointer:
		w.walk(v.Elem())
	case reflect.Slice:
		if raw, ok := v.Interface().(json.RawMessage); ok && raw != nil {
			if edited := EditJSON(raw, func(_, text string) string { return w.data(text) }); !w.readOnly {
				v.SetBytes(edited)
			}
			return
		}
		for i := range v.Len() {
			w.walk(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			w.walkField(v.Type().Field(i), v.Field(i))
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			value := reflect.New(v.Type().Elem()).Elem()
			value.Set(v.MapIndex(key))
			w.walk(value)
			v.SetMapIndex(key, reflect.Value{})
			v.SetMapIndex(reflect.ValueOf(w.data(key.String())), value)
		}
	}
}

func (w walker) walkField(field reflect.StructField, v reflect.Value) {
	// An enumeration's values are reprobox's own, even if a password happens to equal one.
	isEnumeration := strings.Contains(field.Tag.Get("jsonschema"), "enum=")
	switch tag := field.Tag.Get("mask"); {
	case !field.IsExported():
	case w.readOnly:
		w.walk(v)
	case isEnumeration || tag == "safe":
	case tag == "data":
		walker{text: w.data, data: w.data}.walk(v)
	default:
		w.walk(v)
	}
}

// EditJSON replaces each string in a JSON document. edit gets the string and the key that it is under, which is "" for a key itself.
func EditJSON(document json.RawMessage, edit func(key, text string) string) json.RawMessage {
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
			edited := map[string]any{}
			for _, name := range slices.Sorted(maps.Keys(value)) {
				edited[edit("", name)] = walk(name, value[name])
			}
			return edited
		}
		return value
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // it has already been parsed once
	edited, _ := json.Marshal(walk("", value))
	return edited
}
