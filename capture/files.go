package capture

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
)

// includedFiles lists the files at and below the --include paths, following links.
func includedFiles(paths []string) ([]string, error) {
	var files []string
	var walk func(name string, above []fs.FileInfo) error
	walk = func(name string, above []fs.FileInfo) error {
		info, err := os.Stat(name)
		switch {
		case err != nil:
			return fmt.Errorf("--include: %w", err)
		case info.Mode().IsRegular():
			files = append(files, name)
			return nil
		case !info.IsDir():
			return fmt.Errorf("--include: %s is neither a file nor a folder", name)
		case slices.ContainsFunc(above, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
			return nil
		}
		entries, err := os.ReadDir(name)
		for _, entry := range entries {
			if err == nil && !isClutter(filepath.Join(name, entry.Name())) {
				err = walk(filepath.Join(name, entry.Name()), append(above, info))
			}
		}
		return err
	}
	for _, name := range paths {
		if err := walk(name, nil); err != nil {
			return nil, err
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// isClutter reports whether an entry is left out of an included folder: git history, caches, virtual environments and earlier bundles.
func isClutter(name string) bool {
	return slices.Contains([]string{".git", "__pycache__", ".ipynb_checkpoints", ".DS_Store"}, filepath.Base(name)) ||
		strings.HasSuffix(name, bundle.Suffix) || isFile(filepath.Join(name, "pyvenv.cfg"))
}
