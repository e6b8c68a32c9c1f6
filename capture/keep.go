package capture

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/schemas"
)

// keptValue is a variable's real value, which the Python package has saved beside the journal.
type keptValue struct {
	standIn schemas.StandIn
	// path is the value's file in the bundle, and source is its file on this machine.
	path, source string
	// modules must be imported to read the value.
	modules []string
}

func readKept(folder, name string) (*keptValue, error) {
	var saved map[string]struct {
		Cell, Line  int
		File, Error string
		Part        map[string]any
		Modules     []string
	}
	if data, err := os.ReadFile(filepath.Join(folder, "kept.json")); err == nil {
		_ = json.Unmarshal(data, &saved) // on error, the name is reported as missing below
	}
	each, ok := saved[name]
	if !ok {
		return nil, hint.Add(errors.New("--keep needs a live notebook, and these variables no longer exist"), "pass the data file with --include")
	}
	if each.Error != "" {
		return nil, fmt.Errorf("--keep %s: %s", name, each.Error)
	}
	path := "reprobox-kept/" + each.File
	each.Part["type"], each.Part["count"], each.Part["file"] = "kept", 1, path
	recipe, _ := json.Marshal(map[string]any{"values": map[string]any{name: []any{each.Part}}})
	standIn := schemas.StandIn{
		Kind: schemas.KeptValue, Name: name, Cell: each.Cell, Line: each.Line, Summary: "its real value, in " + path, Real: []string{}, Recipe: recipe,
	}
	return &keptValue{standIn: standIn, path: path, source: filepath.Join(folder, each.File), modules: each.Modules}, nil
}

// keep adds the variables that --keep names.
func (in *inputs) keep(names []string, journal string) error {
	in.kept = map[string]string{}
	for _, name := range names {
		value, err := readKept(filepath.Join(journal, "keep"), name)
		if err != nil {
			return err
		}
		in.kept[value.path] = value.source
		in.modules = append(in.modules, value.modules...)
		in.standIns = append(in.standIns, value.standIn)
	}
	return nil
}
