package guess

import (
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"
)

const maxFileBytes = 4 << 20

// wheel is the files of one release.
type wheel struct {
	files fs.FS
	texts sync.Map
}

// text returns the concatenated contents of those of the named Python files that the wheel has.
func (w *wheel) text(names []string) string {
	texts := make([]string, len(names))
	var reading sync.WaitGroup
	for i, name := range names {
		reading.Go(func() {
			read, _ := w.texts.LoadOrStore(name, sync.OnceValue(func() string { return w.read(name) }))
			texts[i] = read.(func() string)()
		})
	}
	reading.Wait()
	return strings.Join(texts, "")
}

func (w *wheel) read(name string) string {
	if !strings.HasPrefix(path.Ext(name), ".py") {
		return ""
	}
	// Libraries often make a module private by adding an underscore, so older releases may have it without one.
	folder, base := path.Split(name)
	for _, candidate := range []string{name, folder + strings.TrimPrefix(base, "_")} {
		if file, err := w.files.Open(candidate); err == nil {
			defer file.Close()
			data, _ := io.ReadAll(io.LimitReader(file, maxFileBytes)) // a short read only spoils a guess
			return string(data)
		}
	}
	return ""
}

// hasModule reports whether the wheel has a module of a dotted name, in Python or compiled.
func (w *wheel) hasModule(module string) bool {
	folder, name := path.Split(modulePath(module))
	entries, _ := fs.ReadDir(w.files, path.Clean(folder))
	for _, entry := range entries {
		if stem, _, _ := strings.Cut(entry.Name(), "."); stem == name {
			return true
		}
	}
	return false
}

func modulePath(module string) string { return strings.ReplaceAll(module, ".", "/") }
