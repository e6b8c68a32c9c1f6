package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"

	"github.com/reprobox/reprobox/schemas"
)

var update = flag.Bool("update", false, "write the vectors that are missing from testdata/vectors")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type entry struct {
	tar.Header
	data []byte
}

func plain(name, text string) entry {
	return entry{tar.Header{Name: name, Size: int64(len(text)), Mode: 0o644}, []byte(text)}
}

// archive writes a tar file. An entry whose size exceeds its data is padded with zeros.
func archive(w io.WriteCloser, entries []entry) {
	out := tar.NewWriter(w)
	for _, each := range entries {
		_ = out.WriteHeader(&each.Header)
		_, _ = out.Write(each.data)
		for left, zeros := each.Size-int64(len(each.data)), make([]byte, 1<<20); left > 0; left -= 1 << 20 {
			_, _ = out.Write(zeros[:min(left, 1<<20)])
		}
	}
	_, _ = out.Close(), w.Close()
}

func gzipped(entries []entry) []byte {
	var out bytes.Buffer
	archive(must(gzip.NewWriterLevel(&out, gzip.BestCompression)), entries)
	return out.Bytes()
}

// forge signs a description and a data layer without validating them, as an attacker could, and returns the archive's entries.
func forge(t testing.TB, edit func(description map[string]any), data ...entry) []entry {
	blobs := must(newStore())
	defer blobs.remove()
	layer := func(kind types.MediaType, entries ...entry) v1.Descriptor {
		return must(blobs.put(kind, func(w io.Writer) error { archive(must(zstd.NewWriter(w)), entries); return nil }))
	}
	description := map[string]any{"format": 1, "work_dir": "/work", "failure": map[string]int{"cell": 1}}
	if edit != nil {
		edit(description)
	}
	top := must(blobs.putJSON(types.OCIManifestSchema1, v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, ArtifactType: artifactType, Config: must(blobs.putJSON(configType, description)),
		Layers: []v1.Descriptor{layer(layers[0].mediaType, plain(cellsEntry, `[{"number":1,"code":"1 / 0"}]`)), layer(layers[2].mediaType, data...)},
	}))
	index := v1.IndexManifest{SchemaVersion: 2, Manifests: append([]v1.Descriptor{top}, must(sign(blobs, must(LoadKey(t.TempDir())), top))...)}
	entries := []entry{plain("oci-layout", string(layoutMarker)), plain("index.json", string(must(json.Marshal(index))))}
	for digest := range blobs.sizes {
		entries = append(entries, plain(blobName(digest.String()), string(must(os.ReadFile(blobs.path(digest))))))
	}
	return entries
}

func listing(size int64, paths ...string) func(map[string]any) {
	return func(description map[string]any) {
		var files []schemas.File
		for _, path := range paths {
			files = append(files, schemas.File{Path: path, Kind: schemas.DataFile, Size: size})
		}
		description["files"] = files
	}
}

func withIndex(entries []entry, edit func(*v1.IndexManifest)) []entry {
	var index v1.IndexManifest
	_ = json.Unmarshal(entries[1].data, &index)
	edit(&index)
	return slices.Concat(entries[:1], []entry{plain("index.json", string(must(json.Marshal(index))))}, entries[2:])
}

// vectors builds each file of testdata/vectors. A name is CLASS.CASE, and refusals.json has the expected error text for each class.
func vectors(t *testing.T) map[string]func() []byte {
	good := forge(t, nil)
	with := func(more ...entry) func() []byte { return func() []byte { return gzipped(slices.Concat(good, more)) } }
	forged := func(edit func(map[string]any), data ...entry) func() []byte {
		return func() []byte { return gzipped(forge(t, edit, data...)) }
	}
	set := func(key, value string) func(map[string]any) {
		return func(description map[string]any) { description[key] = json.RawMessage(value) }
	}
	link := func(name string) entry {
		return entry{Header: tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: "../outside"}}
	}
	return map[string]func() []byte{
		"truncated.archive": func() []byte { return gzipped(good)[:len(gzipped(good))*3/4] },
		"wrong-digest.blob": func() []byte {
			return gzipped(slices.Concat(good[:2], []entry{plain(good[2].Name, "changed")}, good[3:]))
		},
		"no-signature.removed": func() []byte {
			return gzipped(withIndex(good, func(i *v1.IndexManifest) { i.Manifests = i.Manifests[:1] }))
		},
		"bad-signature.of-another-bundle": func() []byte {
			other := forge(t, set("tool", `"other"`))
			var theirs v1.IndexManifest
			_ = json.Unmarshal(other[1].data, &theirs)
			other = slices.DeleteFunc(other, func(e entry) bool { return slices.ContainsFunc(good, func(g entry) bool { return g.Name == e.Name }) })
			return gzipped(withIndex(slices.Concat(good, other), func(i *v1.IndexManifest) { i.Manifests[1] = theirs.Manifests[1] }))
		},
		"newer-format.description": forged(set("format", "1000")),
		"path-escape.archive":      with(plain("../outside", "x")),
		"path-escape.data":         forged(listing(1, "../../outside"), plain("files/outside", "x")),
		"path-escape.stand-in":     forged(set("stand_ins", `[{"kind":"file","name":"../../outside"}]`)),
		"link.archive":             with(link("blobs/link")),
		"link.data":                forged(listing(0, "a"), link("files/work/a")),
		"duplicate.archive":        with(good[1]),
		"duplicate.data":           forged(listing(1, "a"), plain("files/work/a", "x"), plain("files/work/a", "y")),
		"bomb.archive":             with(entry{Header: tar.Header{Name: "blobs/sha256/zeros", Size: 260 << 20}}),
		"bomb.data":                forged(listing(3<<30, "a"), entry{Header: tar.Header{Name: "files/work/a", Size: 3 << 30}}),
		"too-many.values":          forged(set("packages", "["+strings.Repeat("{},", maxValues/2)+"{}]")),
		"too-many.levels":          forged(set("other", strings.Repeat("[", 300)+strings.Repeat("]", 300))),
		"too-many.entries": func() []byte {
			entries := slices.Clone(good)
			for i := range maxEntries {
				entries = append(entries, plain(fmt.Sprint(i), ""))
			}
			return gzipped(entries)
		},
	}
}

func TestEachVectorIsRefusedForItsReason(t *testing.T) {
	var refusals map[string]string
	_ = json.Unmarshal(must(os.ReadFile("testdata/vectors/refusals.json")), &refusals)
	for name, build := range vectors(t) {
		file, temporary := filepath.Join("testdata", "vectors", name+".tar.gz"), t.TempDir()
		if _, err := os.Stat(file); err != nil && *update {
			_ = os.WriteFile(file, build(), 0o644)
		}
		t.Setenv("TMPDIR", temporary)
		class, _, _ := strings.Cut(name, ".")
		if _, err := Open(file); err == nil || refusals[class] == "" || !strings.Contains(strings.TrimPrefix(err.Error(), file), refusals[class]) {
			t.Errorf("%s: got %v, want %q", name, err, refusals[class])
		}
		if left := must(os.ReadDir(temporary)); len(left) > 0 {
			t.Errorf("%s left %v behind", name, left)
		}
	}
}

// The fuzzer also mutates the signed content, since anyone can sign anything.
func FuzzOpen(f *testing.F) {
	seeds, _ := filepath.Glob("../tests/format1/*.reprobox.tar.gz")
	if len(seeds) == 0 {
		f.Fatal("the seeds are missing")
	}
	for _, seed := range seeds {
		f.Add(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(seed))))))), "files/work/a")
	}
	f.Add([]byte(`{"files":[{"path":"a","kind":"data","size":1}]}`), "files/work/a")
	f.Fuzz(func(t *testing.T, data []byte, name string) {
		if json.Valid(data) {
			data = gzipped(forge(t, func(description map[string]any) { _ = json.Unmarshal(data, &description) }, plain(name, "x")))
		}
		dir := t.TempDir()
		file, root := filepath.Join(dir, "bundle"), filepath.Join(dir, "root")
		_, _ = os.WriteFile(file, data, 0o600), os.Mkdir(root, 0o700)
		b, err := Open(file)
		if err != nil {
			return
		}
		defer b.Close()
		_ = b.Extract(root)
		if len(must(os.ReadDir(dir))) != 2 || len(b.Signers) == 0 {
			t.Fatal("it wrote outside its folder, or has no signer")
		}
	})
}
