package schemas

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
)

var update = flag.Bool("update", false, "write the schemas again from the Go types")

var documents = map[string]any{
	"description": Description{}, "cells": []Cell{}, "journal-event": JournalEvent{}, "program": Program{}, "display": Display{},
	"capture": Capture{}, "inspection": Inspection{}, "verification": Verification{}, "key": Key{}, "installation": Installation{},
	"replay": Replay{}, "bisection": Bisection{}, "receipt": Receipt{}, "checkup": Checkup{}, "cache": Cache{}, "diff": Diff{},
	"shrinking": Shrinking{}, "good-runs": []GoodRun{}, "bisect-record": BisectRecord{}, "export": Export{}, "post": Post{}, "transfer": Transfer{},
	"triage": Triage{}, "triages": Triages{}, "pinning": Pinning{},
}

func generate(t *testing.T, document any) []byte {
	t.Helper()
	reflector := jsonschema.Reflector{Anonymous: true, AllowAdditionalProperties: true}
	if err := reflector.AddGoComments("github.com/reprobox/reprobox/schemas", "."); err != nil {
		t.Fatal(err)
	}
	schema := reflector.Reflect(document)
	// Two rules that struct tags cannot express.
	if variable := schema.Definitions["Variable"]; variable != nil {
		variable.Properties.Value("shape").Items = &jsonschema.Schema{OneOf: []*jsonschema.Schema{{Type: "integer"}, {Type: "null"}}}
	}
	if capture := schema.Definitions["Capture"]; capture != nil {
		capture.DependentRequired, capture.Required = map[string][]string{"path": capture.Required[2:]}, []string{"written"}
	}
	data, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return append(data, '\n')
}

func TestSchemasAreCurrent(t *testing.T) {
	for name, document := range documents {
		file, want := name+".schema.json", generate(t, document)
		if *update {
			if err := os.WriteFile(file, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(file); !bytes.Equal(got, want) {
			t.Errorf("%s does not match the Go types; run `make schemas`", file)
		}
	}
}

func TestExamplesFitTheirSchemasAndTypes(t *testing.T) {
	for name, document := range documents {
		schema, err := validator.NewCompiler().Compile(name + ".schema.json")
		if err != nil {
			t.Fatal(err)
		}
		examples, _ := filepath.Glob("examples/" + name + ".*json")
		if len(examples) == 0 {
			t.Errorf("%s has no example", name)
		}
		for _, example := range examples {
			data, _ := os.ReadFile(example)
			value, err := validator.UnmarshalJSON(bytes.NewReader(data))
			if err == nil {
				err = schema.Validate(value)
			}
			if err != nil {
				t.Errorf("%s: %v", example, err)
			}
			decoder := json.NewDecoder(bytes.NewReader(data))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(reflect.New(reflect.TypeOf(document)).Interface()); err != nil {
				t.Errorf("%s: %v", example, err)
			}
		}
	}
}

func TestSchemasRefuseAnUnknownVerdict(t *testing.T) {
	data, _ := os.ReadFile("examples/replay.json")
	value, err := validator.UnmarshalJSON(strings.NewReader(strings.Replace(string(data), `"reproduced"`, `"maybe"`, 1)))
	if err != nil {
		t.Fatal(err)
	}
	if validator.NewCompiler().MustCompile("replay.schema.json").Validate(value) == nil {
		t.Error("the verdict maybe is valid")
	}
}
