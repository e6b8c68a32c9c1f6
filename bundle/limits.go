package bundle

import (
	"io/fs"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/reprobox/reprobox/schemas"
)

// docs/format.md states these limits. Exceeding one is an error: nothing is ever truncated.
const (
	maxEntries       = 10_000
	maxFiles         = 250_000
	maxBundleBytes   = 64 << 30
	maxWindowBytes   = 64 << 20
	maxDocumentBytes = 128 << 20
	maxValues        = 2_000_000
	maxNesting       = 200

	// Content may unpack to the free size plus the ratio times its packed size.
	freeArchiveBytes, archiveRatio = 256 << 20, 4
	freeLayerBytes, layerRatio     = 2 << 30, 200

	// Open checks the files of a data layer of up to this size. A larger layer is left to CheckData.
	quickDataBytes = 32 << 20
)

// checkJSONLimits bounds the cost of decoding a JSON document, since a few bytes of JSON can decode to a large struct.
func checkJSONLimits(name string, data []byte) error {
	values, depth, inString := 0, 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			if depth++; depth > maxNesting {
				return damaged("%s is nested more than %d deep", name, maxNesting)
			}
			values++
		case c == '}' || c == ']':
			depth--
		case c == ',':
			values++
		}
	}
	if values > maxValues {
		return damaged("%s holds more than %d values", name, maxValues)
	}
	return nil
}

// checkFiles checks the description's file list against the limits, and returns the total declared size of the data files.
func (b *Bundle) checkFiles() (data int64, err error) {
	if !path.IsAbs(b.WorkDir) || path.Clean(b.WorkDir) != b.WorkDir {
		return 0, damaged("its working folder %q is not a plain absolute path", b.WorkDir)
	}
	if len(b.Files) > maxFiles {
		return 0, damaged("it has more than %d files", maxFiles)
	}
	var total int64
	seen := map[string]bool{}
	for _, file := range b.Files {
		name := entryName(b.WorkDir, file)
		switch {
		case !isSafePath(file.Path):
			return 0, damaged("its file %q has a path that leads out of its folder", file.Path)
		case seen[name]:
			return 0, damaged("it holds %q twice", file.Path)
		case file.Size < 0 || file.Size > maxBundleBytes-total:
			return 0, damaged("its files hold more than %d bytes", int64(maxBundleBytes))
		case file.Kind == schemas.DataFile:
			data += file.Size
		}
		seen[name], total = true, total+file.Size
	}
	for _, standIn := range b.StandIns {
		if standIn.Kind == schemas.FileStandIn && !isSafePath(standIn.Name) {
			return 0, damaged("its synthetic file %q has a path that leads out of its folder", standIn.Name)
		}
	}
	if packed := packedSize(b.manifest.Layers); total > freeLayerBytes+layerRatio*packed || total-data > 2*maxDocumentBytes {
		return 0, damaged("its %d bytes would unpack to %d, as a compression bomb does", packed, total)
	}
	return data, nil
}

func isSafePath(name string) bool {
	return fs.ValidPath(strings.TrimPrefix(name, "/")) && name != "." && !strings.ContainsRune(name, 0)
}

func packedSize(layers []v1.Descriptor) (size int64) {
	for _, layer := range layers {
		size += layer.Size
	}
	return size
}
