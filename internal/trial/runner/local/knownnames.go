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

// knownNames finds the names that are written in the code before a run starts. Requesting such a name tells the Hugging Face Hub
// almost nothing, but a name that the run constructs could leak what the code has read.
type knownNames struct {
	code *trial.Code
	in   *builder.Installation
	// text is the source of the cells and of the bundle's modules.
	text string
	// searched caches inLibrary's answer for each repository, because a run requests the same one many times.
	searched sync.Map
}

func (s *knownNames) inCode(word string) bool { return strings.Contains(s.text, word) }

// names reports whether the code, or a library that it imports, mentions a repository.
func (s *knownNames) names(repository string) bool {
	// sentence-transformers and timm put their own names before a model's.
	owner, short, _ := strings.Cut(repository, "/")
	if s.inCode(repository) || s.in.Packages[owner].Version != "" && s.inCode(short) {
		return true
	}
	search, _ := s.searched.LoadOrStore(repository, sync.OnceValue(func() bool { return s.inLibrary(repository) }))
	return search.(func() bool)()
}

// inLibrary looks for a string literal, such as the name of a pipeline's default model.
func (s *knownNames) inLibrary(text string) bool {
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
			return nil //nolint:nilerr // an unreadable file has no match
		}
		source, _ := fs.ReadFile(files, name)
		if found = bytes.Contains(source, []byte(`"`+text+`"`)) || bytes.Contains(source, []byte(`'`+text+`'`)); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
