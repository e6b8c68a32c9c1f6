package image

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func TestAPullSurvivesBrokenConnections(t *testing.T) {
	first, second := static.NewLayer(layerOf("a=1"), types.DockerUncompressedLayer), static.NewLayer(layerOf("b=2"), types.DockerUncompressedLayer)
	firstDigest, _ := first.Digest()
	secondDigest, _ := second.Digest()
	var mutex sync.Mutex
	var firstSent int
	faults := []string{"gone", "cut", "cut"}
	working := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		switch {
		case r.Method != http.MethodGet:
		case strings.HasSuffix(r.URL.Path, firstDigest.Hex):
			firstSent++
		case strings.HasSuffix(r.URL.Path, secondDigest.Hex) && len(faults) > 0:
			fault := faults[0]
			if faults = faults[1:]; fault == "gone" {
				w.WriteHeader(http.StatusNotFound)
				return
			}
			_, _ = w.Write(layerOf("b=2")[:100])
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
		working.ServeHTTP(w, r)
	}))
	defer server.Close()
	tag, _ := name.NewTag(strings.TrimPrefix(server.URL, "http://") + "/large:1")
	made, _ := mutate.AppendLayers(empty.Image, first, second)
	if err := remote.Write(tag, made); err != nil {
		t.Fatal(err)
	}
	found, err := Find(t.Context(), tag.String(), true)
	if err != nil {
		t.Fatal(err)
	}
	downloads, root := t.TempDir(), t.TempDir()
	if _, err := found.Unpack(t.Context(), t.TempDir(), downloads, 1<<20, func(string) {}); err == nil {
		t.Fatal("the pull succeeded although a layer is missing")
	}
	if _, err := found.Unpack(t.Context(), root, downloads, 1<<20, func(string) {}); err != nil || firstSent != 1 || !strings.Contains(listing(t, root), "b=2") {
		t.Errorf("got %q and %v, and the first layer was sent %d times", listing(t, root), err, firstSent)
	}
}
