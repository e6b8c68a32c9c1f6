package local

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/schemas"
)

// spelling knows which names are written down before a run starts. Asking for one of those tells the hub
// next to nothing, while a name that the run makes up could carry out what it has read.
type spelling struct {
	code *trial.Code
	in   *builder.Installation
	// text is that of the cells and the bundle's files.
	text string
	// searched maps a repository to a function with inLibrary's answer. A run asks for one many times.
	searched sync.Map
}

func (s *spelling) inCode(word string) bool { return strings.Contains(s.text, word) }

// names reports whether the code, or a library that it imports, spells a repository.
func (s *spelling) names(repository string) bool {
	// sentence-transformers and timm put their own names before a model's.
	owner, short, _ := strings.Cut(repository, "/")
	if s.inCode(repository) || s.in.Packages[owner].Version != "" && s.inCode(short) {
		return true
	}
	search, _ := s.searched.LoadOrStore(repository, sync.OnceValue(func() bool { return s.inLibrary(repository) }))
	return search.(func() bool)()
}

// inLibrary looks for a string literal, such as the name of a pipeline's default model.
func (s *spelling) inLibrary(text string) bool {
	for _, p := range s.code.Packages {
		if p.Use != schemas.Imported {
			continue
		}
		for _, folder := range s.in.Path {
			for _, module := range p.Modules {
				if hasLiteral(os.DirFS(folder), strings.ReplaceAll(module, ".", "/"), text) {
					return true
				}
			}
		}
	}
	return false
}

func hasLiteral(files fs.FS, folder, text string) (found bool) {
	_ = fs.WalkDir(files, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || path.Ext(name) != ".py" {
			return nil //nolint:nilerr // what cannot be read spells nothing
		}
		source, _ := fs.ReadFile(files, name)
		if found = bytes.Contains(source, []byte(`"`+text+`"`)) || bytes.Contains(source, []byte(`'`+text+`'`)); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
