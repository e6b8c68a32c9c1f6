package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// layerOf takes entries with commas between: "NAME/", "NAME=TEXT", "NAME->LINK", "NAME=>HARD LINK" or "NAME|" for a pipe.
func layerOf(entries string) []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for entry := range strings.SplitSeq(entries, ", ") {
		header, text := &tar.Header{Name: entry, Typeflag: tar.TypeDir}, ""
		if name, target, is := strings.Cut(entry, "->"); is {
			header.Name, header.Typeflag, header.Linkname = name, tar.TypeSymlink, target
		} else if name, target, is := strings.Cut(entry, "=>"); is {
			header.Name, header.Typeflag, header.Linkname = name, tar.TypeLink, target
		} else if name, content, is := strings.Cut(entry, "="); is {
			header.Name, header.Typeflag, header.Size, header.Mode, text = name, tar.TypeReg, int64(len(content)), 0o4000, content
		} else if name, is := strings.CutSuffix(entry, "|"); is {
			header.Name, header.Typeflag = name, tar.TypeFifo
		}
		_ = archive.WriteHeader(header)
		_, _ = archive.Write([]byte(text))
	}
	_ = archive.Close()
	return data.Bytes()
}

func listing(t *testing.T, root string) string {
	t.Helper()
	var lines []string
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, _ error) error {
		if target, err := os.Readlink(filepath.Join(root, name)); err == nil {
			lines = append(lines, name+"->"+target)
		} else if info, _ := entry.Info(); !entry.IsDir() {
			text, _ := os.ReadFile(filepath.Join(root, name))
			lines = append(lines, name+"="+string(text))
			if info.Mode() != 0o644 {
				t.Errorf("%s has the mode %s", name, info.Mode())
			}
		}
		return nil
	})
	return strings.Join(lines, ", ")
}

func TestLayers(t *testing.T) {
	for _, c := range []struct {
		name   string
		layers []string
		want   string
	}{
		{"a file below a file", []string{"./, b=1", "b/y=2"}, "error: not a directory"},
		{"a folder replaces a file", []string{"a/x=1, b=1", "a=2, b/, b/y=2"}, "a=2, b/y=2"},
		{"a whiteout", []string{"a/x=1, a/y=1, b/z=1", "a/.wh.x=, .wh.b=, .wh.absent="}, "a/y=1"},
		{"a whiteout spares its own layer", []string{"a=1", "a=2, .wh.a="}, "a=2"},
		{"an opaque folder", []string{"a/x=1, a/b/y=1, c=1", "a/b/new=2, a/.wh..wh..opq=, a/z=2"}, "a/b/new=2, a/z=2, c=1"},
		{"a whiteout of the folder above", []string{"a/x=1", ".wh...="}, "error: names no file"},
		{"a whiteout through a link", []string{"out->OUTSIDE", "out/.wh.kept="}, "out->OUTSIDE"},
		{"an opaque mark through a link", []string{"out->OUTSIDE", "out/.wh..wh..opq="}, "out->OUTSIDE"},
		{"a path that climbs", []string{"a/../../kept=2"}, "error: leads outside"},
		{"an absolute path", []string{"/etc/x=1"}, "etc/x=1"},
		{"a file through a link inside", []string{"usr/lib/, lib->/usr/lib", "lib/x=1"}, "lib->usr/lib, usr/lib/x=1"},
		{"a file through a link that climbs", []string{"up->../../..", "up/kept=2"}, "kept=2, up->."},
		{"a file in a link's place", []string{"x->OUTSIDE/kept", "x=2"}, "x=2"},
		{"links that climb together", []string{"a/b/, a/b/top->../.., far->a/b/top/../kept"}, "a/b/top->../.., far->kept"},
		{"links in a loop", []string{"a->/b/x, b->/a/x"}, "b->a/x"},
		{"a hard link", []string{"a=1, b=>a", "a=2"}, "a=2, b=1"},
		{"a hard link that climbs", []string{"b=>../kept"}, "error: leads outside"},
		{"a hard link through a link", []string{"out->OUTSIDE, b=>out/kept"}, "error: not in the image"},
		{"a pipe", []string{"a=1, b|"}, "a=1"},
		{"too many files", []string{strings.Repeat("a=1, ", 300) + "a=1"}, "error: exceeds the size limit"},
		{"too many folders in one path", []string{strings.Repeat("a/", 300) + "a=1"}, "error: exceeds the size limit"},
	} {
		t.Run(c.name, func(t *testing.T) {
			outside := t.TempDir()
			root, kept := filepath.Join(outside, "root"), filepath.Join(outside, "kept")
			err := errors.Join(os.Mkdir(root, 0o755), os.WriteFile(kept, []byte("kept"), 0o644))
			u := &unpacker{root: root, maxBytes: 1 << 20}
			for _, layer := range c.layers {
				err = errors.Join(err, u.apply(bytes.NewReader(layerOf(strings.ReplaceAll(layer, "OUTSIDE", outside)))))
			}
			err = errors.Join(err, confineLinks(root))
			if wantErr, fails := strings.CutPrefix(c.want, "error: "); fails && (err == nil || !strings.Contains(err.Error(), wantErr)) {
				t.Errorf("got the error %v, want %q", err, wantErr)
			} else if got := strings.ReplaceAll(listing(t, root), outside[1:], "OUTSIDE"); !fails && (err != nil || got != c.want) {
				t.Errorf("got %q and %v, want %q", got, err, c.want)
			}
			entries, _ := os.ReadDir(outside)
			if text, _ := os.ReadFile(kept); string(text) != "kept" || len(entries) != 2 {
				t.Errorf("outside the image there is %v, and the file has %q", entries, text)
			}
		})
	}
}

func TestBombs(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	var claim bytes.Buffer
	_ = tar.NewWriter(&claim).WriteHeader(&tar.Header{Name: "zeros", Size: 5 << 30})
	for i, c := range []struct {
		layer    []byte
		maxBytes uint64
		want     string
	}{
		{claim.Bytes(), 100 << 30, "any real image"},
		{claim.Bytes(), 1 << 20, ErrTooLarge.Error()},
		{append(layerOf("a=1"), make([]byte, 2<<20)...), 1 << 20, ErrTooLarge.Error()},
	} {
		ref := fmt.Sprintf("%s/bomb:%d", strings.TrimPrefix(server.URL, "http://"), i)
		made, _ := mutate.AppendLayers(empty.Image, static.NewLayer(c.layer, types.DockerUncompressedLayer))
		tag, _ := name.NewTag(ref)
		if err := remote.Write(tag, made); err != nil {
			t.Fatal(err)
		}
		found, err := Find(t.Context(), ref, true)
		if err != nil {
			t.Fatal(err)
		}
		found.Bytes = 1 << 10 // as if it had been compressed
		if _, err := found.Unpack(t.Context(), t.TempDir(), t.TempDir(), c.maxBytes, func(string) {}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("bomb %d: got %v, want %q", i, err, c.want)
		}
	}
}
