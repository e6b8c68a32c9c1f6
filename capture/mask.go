package capture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// newMasker returns a masker that has learned the secrets in all of a bundle's text, except for the included files.
func newMasker(code *userCode, contents bundle.Contents) *redact.Masker {
	masker := redact.Here()
	masker.LearnEnvironment(code.session.Environment)
	for _, change := range code.session.Changes {
		masker.LearnEnvironment(change.Environment)
	}
	masker.LearnPublic(outgoing.PublicWords(contents.Description))
	var sources []pysource.Outline
	for _, cell := range contents.Cells {
		sources = append(sources, code.outlines.of(cell.Code))
	}
	for _, name := range slices.Sorted(maps.Keys(code.sources)) {
		sources = append(sources, code.outlines.of(code.sources[name]))
	}
	masker.LearnCode(sources...)
	for _, cell := range contents.Cells {
		if cell.Source+"\n" != cell.Code { // a magic's arguments are not string literals in the source
			masker.Learn(cell.Source)
		}
	}
	for _, log := range contents.Files {
		masker.Learn(string(log.Data))
	}
	redact.Each(&contents.Description, masker.LearnSecrets)
	for _, metadata := range code.metadata {
		masker.Learn(metadata)
	}
	return masker
}

// masking replaces what is private throughout one bundle's contents.
type masking struct {
	*redact.Masker
	code *userCode
	// scratch is a folder for the masked copies of files.
	scratch string
}

// bundlePath converts a local path to its masked form in the bundle.
func (m masking) bundlePath(name string) string {
	return portable(m.code.session.WorkDir, name, m.Data)
}

// mask masks the contents, and adds the modules, the included files and the kept values.
func (m masking) mask(ctx context.Context, contents *bundle.Contents, included []string, kept map[string]string) error {
	if err := m.learnFiles(included); err != nil {
		return err
	}
	if err := m.learnProject(); err != nil {
		return err
	}
	if err := m.outlineFiles(ctx, included); err != nil {
		return fmt.Errorf("--include: %w", err)
	}
	// Learn from the description last. It may have a key joined to other text, whereas the code and its settings have the key alone.
	redact.Strings(&contents.Description, func(text string) string {
		m.Learn(text)
		return text
	})
	for _, name := range slices.Concat(included, slices.Collect(maps.Values(kept))) {
		if err := m.learnIncluded(name); err != nil {
			return err
		}
	}
	for i := range contents.Cells {
		cell := &contents.Cells[i]
		cell.Code = m.source(cell.Code)
		m.Quietly(func() { cell.Source = m.Text(cell.Source) })
	}
	for i := range contents.Files {
		log := &contents.Files[i]
		log.Path, log.Data = m.Data(log.Path), []byte(m.Text(string(log.Data)))
	}
	files, err := m.files(included, kept)
	if err != nil {
		return err
	}
	contents.Files = append(contents.Files, files...)
	d := &contents.Description
	d.Notes = append(d.Notes, m.code.outlines.notes()...)
	m.description(d)
	return nil
}

func (m masking) source(code string) string { return m.Code(m.code.outlines.of(code)) }

func (m masking) learnFiles(included []string) error {
	learn := func(text string) string {
		m.LearnSecrets(text)
		return ""
	}
	for _, name := range included {
		// A large file is data rather than settings, and is searched once, as it is copied.
		if info, err := os.Stat(name); err != nil || info.Size() >= 1<<20 {
			continue
		}
		if _, err := rewrite(io.Discard, name, learn); err != nil {
			return err
		}
	}
	return nil
}

func (m masking) learnIncluded(name string) error {
	content, err := os.Open(name)
	if err != nil {
		return err
	}
	defer content.Close()
	return m.LearnIncluded(content)
}

func (m masking) learnProject() error {
	learn := func(text string) string {
		m.LearnSettings(text)
		return ""
	}
	for _, file := range m.code.project {
		if _, err := rewrite(io.Discard, file.source, learn); err != nil {
			return err
		}
	}
	// Credential files are not bundled, but a message or a log may quote what the code read from them.
	for _, name := range m.code.reads.opened {
		if info, err := os.Stat(name); err == nil && info.Size() <= python.Lists().ConfigBytes && isCredentials(name) {
			_, _ = rewrite(io.Discard, name, learn)
		}
	}
	return nil
}

// outlineFiles reads, in one batch, the included Python files that may have something to mask, and learns from them.
func (m masking) outlineFiles(ctx context.Context, included []string) error {
	var sources []string
	collect := func(text string) string {
		if m.MayChange(text) {
			sources = append(sources, text)
		}
		return ""
	}
	for _, name := range included {
		if filepath.Ext(name) != ".py" {
			continue
		}
		if _, err := rewrite(io.Discard, name, collect); err != nil {
			return err
		}
	}
	m.code.outlines.read(ctx, sources)
	var outlines []pysource.Outline
	for _, source := range sources {
		outlines = append(outlines, m.code.outlines.of(source))
	}
	m.LearnCode(outlines...)
	return nil
}

// files returns the masked modules, the project's other files, metadata, included files and kept values.
func (m masking) files(included []string, kept map[string]string) ([]bundle.File, error) {
	var files []bundle.File
	for _, name := range slices.Sorted(maps.Keys(m.code.sources)) {
		file := schemas.File{Path: m.bundlePath(name), Kind: schemas.ModuleFile}
		source := m.code.sources[name]
		files = append(files, bundle.File{File: file, Data: []byte(m.source(source)), Executable: strings.HasPrefix(source, "#!")})
	}
	for _, name := range slices.Sorted(maps.Keys(m.code.project)) {
		each := m.code.project[name]
		var masked bytes.Buffer
		isText, err := rewrite(&masked, each.source, m.Settings)
		if err != nil {
			return nil, err
		}
		if isText && !m.code.has(name) {
			file := schemas.File{Path: m.bundlePath(name), Kind: schemas.ModuleFile, Role: each.role}
			files = append(files, bundle.File{File: file, Data: masked.Bytes(), Executable: each.executable})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.code.metadata)) {
		file := schemas.File{Path: m.bundlePath(name), Kind: schemas.ModuleFile, Role: schemas.MetadataRole}
		files = append(files, bundle.File{File: file, Data: []byte(m.Data(m.code.metadata[name]))})
	}
	for i, name := range included {
		file, err := m.maskedCopy(name, filepath.Join(m.scratch, fmt.Sprint(i)))
		if err != nil {
			return nil, fmt.Errorf("--include: %w", err)
		}
		file.Path = m.bundlePath(name)
		files = append(files, file)
	}
	for _, path := range slices.Sorted(maps.Keys(kept)) {
		file, err := m.maskedCopy(kept[path], filepath.Join(m.scratch, "kept-"+filepath.Base(path)))
		if err != nil {
			return nil, fmt.Errorf("--keep: %w", err)
		}
		file.Path = path
		files = append(files, file)
	}
	return files, nil
}

func (m masking) description(d *schemas.Description) {
	for i := range d.StandIns {
		if standIn := &d.StandIns[i]; standIn.Kind == schemas.FileStandIn {
			if !isCredentials(standIn.Name) {
				standIn.Real = []string{"--include", m.bundlePath(standIn.Name)}
			}
			m.Quietly(func() { standIn.Name = m.bundlePath(standIn.Name) })
		} else if standIn.Script != "" {
			m.Quietly(func() { standIn.Script = m.bundlePath(standIn.Script) })
		}
	}
	for i := range d.Downloads {
		if download := &d.Downloads[i]; download.StandIn != "" {
			m.Quietly(func() { download.StandIn = m.bundlePath(download.StandIn) })
		}
	}
	// A recipe repeats the code's literals, whose replacements have already been counted.
	m.Quietly(func() { m.Document(&d.StandIns) })
	d.WorkDir = portableAbsolute(d.WorkDir, m.Data)
	redact.Strings(&d.ImportPaths, m.bundlePath)
	redact.Strings(&d.LeftOut, m.bundlePath)
	m.Quietly(func() { redact.Strings(&d.LeftOutAtFailure, m.bundlePath) })
	redact.Strings(d.Hosted, m.bundlePath)
	if m.code.startsProcesses() && m.code.session.Prefix != "" {
		d.Shell = &schemas.Shell{Prefix: m.code.session.Prefix, Blank: slices.Sorted(maps.Keys(m.code.blank))}
		d.Shell.Folders = slices.Compact(slices.Sorted(slices.Values(m.code.outputFolders)))
		redact.Strings(d.Shell, m.bundlePath)
	}
	for i := range d.Packages {
		if p := &d.Packages[i]; p.BundledIn != "" {
			p.BundledIn = m.bundlePath(p.BundledIn)
		}
	}
	m.Document(d)
	// Code that reads os.environ["HF_TOKEN"] must get past that line on replay.
	for name, value := range m.code.secretVariables() {
		if d.MaskedEnvironment == nil {
			d.MaskedEnvironment = map[string]string{}
		}
		d.MaskedEnvironment[name] = m.Placeholder(strings.TrimSpace(value))
	}
	d.Masked = m.Masked()
}

// maskedCopy returns a text file's masked copy, or any other file as it is.
func (m masking) maskedCopy(name, copyName string) (bundle.File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return bundle.File{}, err
	}
	file := bundle.File{File: schemas.File{Kind: schemas.DataFile}, Source: name, Executable: info.Mode()&0o100 != 0}
	out, err := os.Create(copyName)
	if err != nil {
		return file, err
	}
	maskText := m.Included
	if filepath.Ext(name) == ".py" {
		maskText = m.source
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
