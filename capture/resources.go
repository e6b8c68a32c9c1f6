package capture

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds the files inside local packages that the code reads, lists or names.
// Small text files such as templates are bundled as code. The rest are data, and are replaced with synthetic files.

const (
	maxResources     = 200
	maxResourceBytes = 2 << 20
	// The search of a package stops after this many files.
	maxPackageFiles = 20_000
)

var (
	// A folder with many files that have one of these extensions, or no extension, is a corpus.
	documentName = regexp.MustCompile(`(?i)(\.(txt|json|md|ya?ml)|^[^.]*)$`)
	testFolder   = regexp.MustCompile(`(?i)(^|/)(\w+_)?(tests?|testing|test_?data|fixtures)/`)
	builtFile    = regexp.MustCompile(`\.(py[cdiox]|so[.\d]*|dll|dylib|typed)$`)
)

// usedFile is a file inside a package that the code uses.
type usedFile struct {
	// rel starts with the package's name.
	path, rel string
	// listedIn is the folder whose listing led to it, or "".
	listedIn string
}

// addResources classifies the package files that the code uses as code or data.
func (u *userCode) addResources() {
	var files []usedFile
	for _, folder := range u.packageFolders() {
		files = append(files, u.usedFiles(folder)...)
	}
	documents := map[string]int{}
	for _, file := range files {
		if documentName.MatchString(filepath.Base(file.path)) {
			documents[filepath.Dir(file.path)]++
		}
	}
	count, remaining := 0, int64(maxResourceBytes)
	for _, file := range files {
		inCorpus := documentName.MatchString(filepath.Base(file.path)) && documents[filepath.Dir(file.path)] > maxReadConfigs
		mayBundle := count < maxResources && !inCorpus && !u.isPrivate(file)
		if filepath.Ext(file.path) == ".py" {
			if mayBundle && file.listedIn != "" {
				u.add(file.path, "")
				count++
			}
			continue
		}
		if source := u.reads.asRead(file.path); mayBundle {
			if size, ok := smallText(source); ok && size <= remaining {
				u.project[file.path] = projectFile{role: schemas.ResourceRole, source: source}
				count, remaining = count+1, remaining-size
				continue
			}
		}
		// A file that was found by listing its folder gets a made-up name in the synthetic folder.
		u.packageData = append(u.packageData, cmp.Or(file.listedIn, file.path))
	}
}

// isPrivate reports whether a file is hidden, is test data, or has a name that suggests credentials.
// The names of packages are not checked, because a subpackage may well be called auth.
func (u *userCode) isPrivate(file usedFile) bool {
	for name := file.path; !u.has(filepath.Join(name, "__init__.py")); name = filepath.Dir(name) {
		if isCredentials(name) {
			return true
		}
	}
	return hidden.MatchString(file.rel) || testFolder.MatchString(file.rel)
}

// packageFolders returns the folders of the bundle's top-level packages.
// A package that contains the working folder is a whole project, and is skipped.
func (u *userCode) packageFolders() []string {
	var all []string
	for _, file := range slices.Sorted(maps.Keys(u.sources)) {
		if folder := filepath.Dir(file); filepath.Base(file) == "__init__.py" && !under([]string{folder}, u.session.WorkDir) {
			all = append(all, folder)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(folder string) bool { return under(all, filepath.Dir(folder)) })
}

// usedFiles returns a package's files that the code read, listed or names, except those already in the bundle.
// It records the empty folders that were listed as data.
func (u *userCode) usedFiles(top string) (files []usedFile) {
	mentioned := map[string]bool{}
	for _, literal := range u.strings {
		mentioned[filepath.Base(literal)] = true
	}
	// Listing a folder of resources covers everything below it, or its subfolders would be missing in a replay.
	// Listing a package covers only the package's own files.
	covers, seen := map[string]string{}, 0
	_ = filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		listedIn := covers[filepath.Dir(name)]
		if seen++; seen > maxPackageFiles {
			return fs.SkipAll
		}
		switch {
		case err != nil || entry.IsDir() && (isClutter(name) || u.isLibrary(name)):
			return fs.SkipDir
		case isClutter(name):
		case entry.IsDir():
			if listedIn != "" && !isPackage(listedIn) && !isPackage(name) {
				covers[name] = listedIn
			} else if u.reads.listed[name] {
				covers[name] = name
			}
			if covers[name] != "" && isEmpty(name) {
				u.packageData = append(u.packageData, covers[name])
			}
		case entry.Type().IsRegular(): // a link may lead out of the package
			_, isOpened := slices.BinarySearch(u.reads.opened, name)
			_, isKnown := u.project[name]
			isUsed := isOpened || listedIn != "" || mentioned[entry.Name()] || slices.Contains(u.atFailure, name)
			if isUsed && !isKnown && !u.has(name) && !builtFile.MatchString(name) && !u.reads.createdByCell(name) {
				rel, _ := dirs.Within(filepath.Dir(top), name)
				files = append(files, usedFile{path: name, rel: rel, listedIn: listedIn})
			}
		}
		return nil
	})
	return files
}

func isPackage(folder string) bool { return isFile(filepath.Join(folder, "__init__.py")) }

func isEmpty(folder string) bool {
	entries, err := os.ReadDir(folder)
	return err == nil && len(entries) == 0
}
