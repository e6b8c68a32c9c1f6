// Package python embeds the reprobox Python package, so that the binary can run cells in any
// environment and install the extension without a package index.
package python

import (
	"embed"
	"regexp"
)

// Files holds run.py, which starts the runner, and the reprobox folder. The globs keep the
// files whose names start with an underscore, and leave out __pycache__.
//
//go:embed run.py reprobox/*.py reprobox/*/*.py reprobox/*.json reprobox/py.typed
var Files embed.FS

// Version returns reprobox's version, which is written once, in the Python package.
func Version() string {
	source, _ := Files.ReadFile("reprobox/__init__.py")
	return string(regexp.MustCompile(`__version__ = "(.+)"`).FindSubmatch(source)[1])
}
