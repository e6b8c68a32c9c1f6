// Package bundle reads and writes reprobox bundles: signed OCI image layouts in one gzipped tar.
//
// A Bundle exists only once every digest and every signature in it has been checked. The package
// uses no network and starts no process. docs/format.md defines the format.
package bundle

import (
	"errors"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/reprobox/reprobox/schemas"
)

// Suffix ends a bundle's file name.
const Suffix = ".reprobox.tar.gz"

// Errors that say why a bundle was refused. Other errors are about this machine, not the bundle.
var (
	// ErrDamaged means that the content does not match its digests and signatures, or is not a bundle.
	ErrDamaged = errors.New("damaged")
	// ErrNotABundle is an ErrDamaged for a file that shows no sign of ever having been a bundle.
	ErrNotABundle error = notABundle{}
	// ErrUnsigned means that the content is intact but has no signature.
	ErrUnsigned = errors.New("not signed")
)

type notABundle struct{}

func (notABundle) Error() string { return "not a reprobox bundle" }
func (notABundle) Unwrap() error { return ErrDamaged }

const (
	artifactType                 = "application/vnd.reprobox.bundle.v1"
	configType   types.MediaType = "application/vnd.reprobox.config.v1+json"
	refName                      = "bundle"
	cellsEntry                   = "cells.json"
)

// layers lists the layers in their order, with the kind of file that each holds.
var layers = []struct {
	kind, title string
	mediaType   types.MediaType
}{
	{schemas.ModuleFile, "code.tar.zst", "application/vnd.reprobox.code.v1.tar+zstd"},
	{schemas.LogFile, "logs.tar.zst", "application/vnd.reprobox.logs.v1.tar+zstd"},
	{schemas.DataFile, "data.tar.zst", "application/vnd.reprobox.data.v1.tar+zstd"},
}

// entryName returns a file's name in its layer. Files keep their relative locations, so that ../data and ~/data still resolve on replay.
func entryName(workDir string, file schemas.File) string {
	switch {
	case file.Kind == schemas.LogFile:
		return file.Path
	case path.IsAbs(file.Path):
		return path.Join("files", path.Clean(file.Path))
	default:
		return path.Join("files", path.Join("/", workDir, file.Path))
	}
}

func blobName(digest string) string { return "blobs/" + strings.Replace(digest, ":", "/", 1) }
