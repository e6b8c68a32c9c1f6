package capture

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/reprobox/reprobox/schemas"
)

// keep adds the variables that the Python package has saved beside the journal.
func (in *inputs) keep(names []string, dir string) error {
	var saved map[string]struct {
		Cell, Line  int
		File, Error string
		Part        map[string]any
		Modules     []string
	}
	if data, err := os.ReadFile(filepath.Join(dir, "keep", "kept.json")); err == nil {
		_ = json.Unmarshal(data, &saved) // a name that is missing gets its error below
	}
	in.kept = map[string]string{}
	for _, name := range names {
		each, ok := saved[name]
		if !ok {
			return errors.New("--keep needs the variables of a live notebook, and these have gone; use --include for the data's file")
		}
		if each.Error != "" {
			return fmt.Errorf("--keep %s: %s", name, each.Error)
		}
		path := "reprobox-kept/" + each.File
		each.Part["type"], each.Part["count"], each.Part["file"] = "kept", 1, path
		recipe, _ := json.Marshal(map[string]any{"values": map[string]any{name: []any{each.Part}}})
		in.kept[path] = filepath.Join(dir, "keep", each.File)
		in.modules = append(in.modules, each.Modules...)
		in.standIns = append(in.standIns, schemas.StandIn{
			Kind: schemas.KeptValue, Name: name, Cell: each.Cell, Line: each.Line, Summary: "its real value, in " + path, Real: []string{}, Recipe: recipe,
		})
	}
	return nil
}
