// Package python embeds the reprobox Python package, so that the binary can run cells in any
// environment and install the extension without a package index.
package python

import (
	"embed"
	"regexp"
	"sync"
)

// Files holds run.py, which starts the runner, the PathFile and the reprobox folder. The globs keep the
// files whose names start with an underscore, and leave out __pycache__.
//
//go:embed run.py reprobox.pth reprobox/*.py reprobox/*/*.py reprobox/*.json reprobox/py.typed
var Files embed.FS

// PathFile belongs in site-packages. It adds the journal's folder to a watched process's sys.path, in case a
// script has replaced PYTHONPATH. It does nothing in any other process.
const PathFile = "reprobox.pth"

// PathFileText returns the PathFile's content.
func PathFileText() []byte {
	text, _ := Files.ReadFile(PathFile) // the file is embedded, so this cannot fail
	return text
}

// Version returns reprobox's version, which is written once, in the Python package.
func Version() string {
	source, _ := Files.ReadFile("reprobox/__init__.py")
	return string(regexp.MustCompile(`__version__ = "(.+)"`).FindSubmatch(source)[1])
}

// UserAgent identifies reprobox in HTTP requests.
var UserAgent = sync.OnceValue(func() string { return "reprobox/" + Version() })
