package capture

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/schemas"
)

// newMasker returns a masker that has seen all of a bundle's text but its included files.
func newMasker(code *userCode, contents bundle.Contents) *redact.Masker {
	masker := redact.Here()
	masker.LearnEnvironment(code.session.Environment)
	for _, change := range code.session.Changes {
		masker.LearnEnvironment(change.Environment)
	}
	for _, cell := range contents.Cells {
		masker.LearnCode(cell.Code)
	}
	for _, source := range code.sources {
		masker.LearnCode(source)
	}
	for _, log := range contents.Files {
		masker.Learn(string(log.Data))
	}
	masker.Learn(contents.Description.Failure.Message)
	return masker
}

// mask replaces what is private throughout the contents, and adds the modules and the included files.
func mask(contents *bundle.Contents, masker *redact.Masker, code *userCode, included []string, kept map[string]string, scratch string) error {
	d := &contents.Description
	for _, name := range included {
		// A large file is data rather than settings, and is searched once, as it is copied.
		if info, err := os.Stat(name); err == nil && info.Size() < 1<<20 {
			if _, err := rewrite(io.Discard, name, func(text string) string { masker.Learn(text); return "" }); err != nil {
				return err
			}
		}
	}
	for i := range contents.Cells {
		cell := &contents.Cells[i]
		cell.Code = masker.Code(cell.Code)
		masker.Quietly(func() { cell.Source = masker.Text(cell.Source) })
	}
	for i := range contents.Files {
		log := &contents.Files[i]
		log.Path, log.Data = masker.Data(log.Path), []byte(masker.Text(string(log.Data)))
	}
	workDir := d.WorkDir
	place := func(name string) string { return portable(workDir, name, masker.Data) }
	for _, name := range slices.Sorted(maps.Keys(code.sources)) {
		file := schemas.File{Path: place(name), Kind: schemas.ModuleFile}
		contents.Files = append(contents.Files, bundle.File{File: file, Data: []byte(masker.Code(code.sources[name]))})
	}
	for i, name := range included {
		file, err := maskedCopy(masker, name, filepath.Join(scratch, fmt.Sprint(i)))
		if err != nil {
			return fmt.Errorf("--include: %w", err)
		}
		file.Path = place(name)
		contents.Files = append(contents.Files, file)
	}

	for _, path := range slices.Sorted(maps.Keys(kept)) {
		file, err := maskedCopy(masker, kept[path], filepath.Join(scratch, "kept-"+filepath.Base(path)))
		if err != nil {
			return fmt.Errorf("--keep: %w", err)
		}
		file.Path = path
		contents.Files = append(contents.Files, file)
	}
	for i := range d.StandIns {
		standIn := &d.StandIns[i]
		if standIn.Kind == schemas.FileStandIn {
			standIn.Name = place(standIn.Name)
			standIn.Real = []string{"--include", standIn.Name}
		}
		// A recipe repeats the code's literals, which must come out as they do in the code.
		masker.Quietly(func() {
			standIn.Recipe = editRecipe(standIn.Recipe, func(_, text string) string { return masker.Data(text) })
		})
	}

	d.WorkDir = portableAbsolute(workDir, masker.Data)
	redact.Strings(&d.ImportPaths, place)
	redact.Strings(&d.LeftOut, place)
	for i := range d.Packages {
		if p := &d.Packages[i]; p.BundledIn != "" {
			p.BundledIn = place(p.BundledIn)
		}
		redact.Strings(d.Packages[i].Origin, masker.Text)
	}
	for _, part := range []any{&d.Source, &d.Failure, &d.Variables, &d.Environment, &d.Diagnosis, &d.Notes, &d.Fingerprint.Libraries, &d.Fingerprint.Probes} {
		redact.Strings(part, masker.Text)
	}
	if good := d.LastGood; good != nil {
		for _, part := range []any{&good.Environment, &good.Fingerprint.Libraries, &good.Fingerprint.Probes} {
			redact.Strings(part, masker.Text)
		}
	}
	// Code that reads os.environ["HF_TOKEN"] must get past that line on replay.
	for name, value := range code.session.Environment {
		if envvars.Secret(name) && code.words[name] {
			if d.MaskedEnvironment == nil {
				d.MaskedEnvironment = map[string]string{}
			}
			d.MaskedEnvironment[name] = masker.StandIn(strings.TrimSpace(value))
		}
	}
	d.Masked = masker.Masked()
	return nil
}

// maskedCopy returns a text file's masked copy, or any other file as it is.
func maskedCopy(masker *redact.Masker, name, copyName string) (bundle.File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return bundle.File{}, err
	}
	file := bundle.File{File: schemas.File{Kind: schemas.DataFile}, Source: name, Executable: info.Mode()&0o100 != 0}
	out, err := os.Create(copyName)
	if err != nil {
		return file, err
	}
	maskText := masker.Data
	if filepath.Ext(name) == ".py" {
		maskText = masker.Code
	}
	isText, err := rewrite(out, name, maskText)
	if isText {
		file.Source = copyName
	}
	return file, errors.Join(err, out.Close())
}

func rewrite(w io.Writer, name string, each func(string) string) (isText bool, err error) {
	in, err := os.Open(name)
	if err != nil {
		return false, err
	}
	defer in.Close()
	return redact.Stream(w, in, each)
}
