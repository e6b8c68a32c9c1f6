package python

import (
	"io/fs"
	"os"
	"slices"
	"testing"
)

func TestAllOfThePackageIsEmbeddedAndNoBytecode(t *testing.T) {
	list := func(files fs.FS, skipped string) (names []string) {
		err := fs.WalkDir(files, "reprobox", func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if entry.Name() == skipped {
				return fs.SkipDir
			}
			names = append(names, name)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return names
	}
	if embedded, onDisk := list(Files, ""), list(os.DirFS("."), "__pycache__"); !slices.Equal(embedded, onDisk) {
		t.Errorf("embedded %q, want %q", embedded, onDisk)
	}
}
