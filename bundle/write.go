package bundle

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/schemas"
)

// Contents is what goes into a bundle.
type Contents struct {
	// Description's Format and Files are filled in by Write.
	Description schemas.Description
	Cells       []schemas.Cell
	Files       []File
}

// File is a file to pack. Its Size is filled in by Write.
type File struct {
	schemas.File
	// Source is the file on disk to read. If it is empty, Data is the content.
	Source     string
	Data       []byte
	Executable bool
}

// Write packs and signs a bundle, and writes it atomically to path. The same contents always give the same digest.
func Write(path string, contents Contents, key *Key) (*schemas.Inspection, error) {
	b, err := New(contents, key)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	return &b.Inspection, b.Save(path)
}

// New packs and signs a bundle that has no file yet.
func New(contents Contents, key *Key) (*Bundle, error) {
	blobs, err := newStore()
	if err != nil {
		return nil, err
	}
	b, err := pack(blobs, contents, key)
	if err != nil {
		_ = blobs.remove()
	}
	return b, err
}

func pack(blobs *store, contents Contents, key *Key) (_ *Bundle, err error) {
	description := contents.Description
	description.Format, description.Files = formatOf(description, key), []schemas.File{}
	manifest := v1.Manifest{
		SchemaVersion: 2,
		MediaType:     types.OCIManifestSchema1,
		ArtifactType:  artifactType,
		Annotations:   map[string]string{"org.opencontainers.image.created": description.Created.Format(time.RFC3339)},
	}
	for _, layer := range layers {
		files := slices.DeleteFunc(slices.Clone(contents.Files), func(f File) bool { return f.Kind != layer.kind })
		if len(files) == 0 && layer.kind != schemas.ModuleFile {
			continue
		}
		descriptor, err := blobs.put(layer.mediaType, func(w io.Writer) error {
			return writeLayer(w, layer.kind, contents.Cells, files, &description)
		})
		if err != nil {
			return nil, err
		}
		descriptor.Annotations = map[string]string{"org.opencontainers.image.title": layer.title}
		manifest.Layers = append(manifest.Layers, descriptor)
	}
	if manifest.Config, err = blobs.putJSON(configType, description); err != nil {
		return nil, err
	}
	top, err := blobs.putJSON(types.OCIManifestSchema1, manifest)
	if err != nil {
		return nil, err
	}
	top.ArtifactType, top.Annotations = artifactType, map[string]string{"org.opencontainers.image.ref.name": refName}
	signatures, err := sign(blobs, key, top)
	if err != nil {
		return nil, err
	}
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: append([]v1.Descriptor{top}, signatures...)}

	// Reading it back refuses here what a maintainer's reprobox would refuse later.
	written, err := load(blobs, index)
	if err != nil {
		return nil, fmt.Errorf("the bundle would be %w", err)
	}
	return written, nil
}

// format2Recipe matches the kinds of recipe that a reader of format 1 does not support.
var format2Recipe = regexp.MustCompile(`"type": ?"(record|amount)"|"format": ?"(safetensors|torch|layers|settings|vocabulary|tokenizer)"`)

// formatOf returns the oldest format whose readers give a correct verdict for a bundle.
// A reader of format 1 watches only the cells' own process, and drops the locale and launcher environment variables.
// It would also trust a shrunk copy of untrusted code, and would report a verdict when a model, a kernel or synthetic data is missing.
func formatOf(d schemas.Description, key *Key) int {
	if needsThirdFormat(d) {
		return schemas.ThirdFormat
	}
	if slices.ContainsFunc(d.Authors, func(signers []string) bool { return !slices.Contains(signers, key.public.id()) }) {
		return schemas.NewestFormat
	}
	failure := d.Failure
	if len(failure.Wrappers) > 0 || failure.LastError != nil || failure.Test != "" || failure.Ignored || len(d.Hub) > 0 || d.Kernel || d.Hosted != nil || d.Symptom != nil {
		return schemas.NewestFormat
	}
	if slices.ContainsFunc(d.StandIns, func(standIn schemas.StandIn) bool { return standIn.Script != "" || format2Recipe.Match(standIn.Recipe) }) {
		return schemas.NewestFormat
	}
	for name, value := range d.Environment {
		if envvars.OfLauncher(name) || envvars.OfLocale(name) && !envvars.UsualLocale(name, value) {
			return schemas.NewestFormat
		}
	}
	return schemas.Format
}

// needsThirdFormat reports whether a reader of format 2 would misjudge a bundle. Such a reader does not see logged exceptions,
// unittest tests or tests with masked IDs. It also misses GPU use by another library if a framework is loaded or the driver is
// not NVIDIA's.
func needsThirdFormat(d schemas.Description) bool {
	hiddenGPU := d.Fingerprint.GPUUse == schemas.GPUByLibrary && (len(d.Fingerprint.Frameworks) > 0 || d.Fingerprint.Driver.NVIDIA == "")
	return d.Failure.Logged || d.Failure.TestRunner != "" || hiddenGPU || quotes.HasPlaceholder(d.Failure.Test)
}

func writeLayer(w io.Writer, kind string, cells []schemas.Cell, files []File, description *schemas.Description) error {
	compressed, err := zstd.NewWriter(w)
	if err != nil {
		return err
	}
	defer compressed.Close()
	archive := tar.NewWriter(compressed)
	if kind == schemas.ModuleFile {
		if err := addJSON(archive, cellsEntry, cells); err != nil {
			return err
		}
	}
	for _, file := range files {
		if file.Size, err = addFile(archive, entryName(description.WorkDir, file.File), file); err != nil {
			return fmt.Errorf("packing %s: %w", file.Path, err)
		}
		description.Files = append(description.Files, file.File)
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func addJSON(archive *tar.Writer, name string, document any) error {
	data, err := json.Marshal(document)
	if err == nil {
		_, err = addFile(archive, name, File{Data: data})
	}
	return err
}

// addFile writes an entry with no owner and no time, and returns its size.
func addFile(archive *tar.Writer, name string, file File) (int64, error) {
	header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(file.Data)), ModTime: time.Unix(0, 0)}
	if file.Executable {
		header.Mode = 0o755
	}
	var content io.Reader = bytes.NewReader(file.Data)
	if file.Source != "" {
		source, err := os.Open(file.Source)
		if err != nil {
			return 0, err
		}
		defer source.Close()
		info, err := source.Stat()
		if err != nil {
			return 0, err
		}
		header.Size, content = info.Size(), source
	}
	if err := archive.WriteHeader(header); err != nil {
		return 0, err
	}
	return io.CopyN(archive, content, header.Size)
}
