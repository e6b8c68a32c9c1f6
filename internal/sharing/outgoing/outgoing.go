// Package outgoing makes the final checks before a bundle is written or posted: that it contains no known secret, and that it
// would not overwrite an unrelated file.
package outgoing

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/schemas"
)

// Check returns redact.ErrSurvives if a bundle's contents include a secret that the masker recognises.
func Check(masker *redact.Masker, contents bundle.Contents) error {
	for _, cell := range contents.Cells {
		if err := masker.Check(fmt.Sprint("cell ", cell.Number), cell.Source+"\n"+cell.Code); err != nil {
			return err
		}
	}
	description := contents.Description
	description.Files = slices.Clone(description.Files)
	for _, file := range contents.Files {
		description.Files = append(description.Files, file.File)
	}
	encoded, err := json.MarshalIndent(description, "", "")
	if err != nil {
		return err
	}
	if err := masker.Check("the description", string(encoded)); err != nil {
		return err
	}
	for _, file := range contents.Files {
		if err := checkFile(masker, file); err != nil {
			return err
		}
	}
	return nil
}

func checkFile(masker *redact.Masker, file bundle.File) error {
	if file.Source == "" {
		return masker.CheckStream(file.Path, bytes.NewReader(file.Data))
	}
	content, err := os.Open(file.Source)
	if err != nil {
		return err
	}
	defer content.Close()
	return masker.CheckStream(file.Path, content)
}

// CheckBundle is like Check for an existing bundle. It looks for the secrets that this machine knows.
func CheckBundle(b *bundle.Bundle) error {
	masker := MaskerFor(b)
	if err := Check(masker, bundle.Contents{Description: b.Description, Cells: b.Cells}); err != nil {
		return err
	}
	return b.EachFile(func(file schemas.File, content io.Reader) error { return masker.CheckStream(file.Path, content) })
}

// MaskerFor returns this machine's masker. Like the masker that made the bundle, it does not mask the bundle's PublicWords. b may be nil.
func MaskerFor(b *bundle.Bundle) *redact.Masker {
	masker := redact.Here()
	if b != nil {
		masker.LearnPublic(PublicWords(b.Description))
	}
	return masker
}

// PublicWords returns the names and versions of a bundle's packages, and the names, commits and digests of what it fetches.
func PublicWords(d schemas.Description) (words []string) {
	for _, p := range d.Packages {
		words = append(append(words, p.Name, p.Version), p.Modules...)
		if p.Origin != nil {
			words = append(words, p.Origin.Commit)
		}
	}
	for _, repository := range d.Hub {
		words = append(words, repository.Name, repository.Commit)
		for _, file := range repository.Files {
			words = append(words, file.Path, file.SHA256)
		}
	}
	for _, download := range d.Downloads {
		words = append(words, download.SHA256)
	}
	return words
}

// MayReplace returns an error if path is an existing file that is neither a bundle nor empty.
func MayReplace(path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil //nolint:nilerr // there is nothing to lose
	}
	b, err := bundle.Open(path)
	switch {
	case err == nil:
		return b.Close()
	case errors.Is(err, bundle.ErrUnsigned) || strings.HasSuffix(path, bundle.Suffix):
		return nil
	}
	return hint.Add(fmt.Errorf("-o %s would overwrite a file that is not a bundle", path), "choose another name")
}
