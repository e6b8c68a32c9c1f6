package capture

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

const logBytes = 256 << 10

// redrawnLine matches all but the last state of a line that a progress bar has redrawn.
var redrawnLine = regexp.MustCompile(`[^\n]*\r([^\r\n])`)

// readLogs returns the ends of the logs, unmasked.
func (r *request) readLogs(dir string, session *journal.Session) []bundle.File {
	type log struct{ name, file string }
	logs := []log{{"stderr.log", "stderr.log"}}
	if isFile(filepath.Join(dir, "python-stderr.log")) && session.Source.Kind != schemas.SourceCommand {
		// In a kernel, sys.stderr does not write to file descriptor 2.
		logs = []log{{"stderr.log", "python-stderr.log"}, {"native-stderr.log", "stderr.log"}}
	}
	logs = append(logs, log{"logging.log", "logging.log"})
	if r.Outputs {
		logs = append(logs, log{"outputs.log", "stdout.log"})
	}
	for i := range logs {
		logs[i].file = filepath.Join(dir, logs[i].file)
	}
	for i, file := range r.Logs {
		logs = append(logs, log{fmt.Sprintf("other-%d-%s", i+1, filepath.Base(file)), file})
	}
	var files []bundle.File
	for _, each := range logs {
		text, cut := journal.Tail(each.file, logBytes)
		if cut {
			text = "[earlier lines are left out]\n" + text
		}
		text = ansi.Strip(text) // a colour code in the middle of a secret would hide it from masking
		if strings.Contains(text, "\r") {
			text = redrawnLine.ReplaceAllString(text, "$1")
		}
		if strings.TrimSpace(text) != "" {
			files = append(files, bundle.File{File: schemas.File{Path: each.name, Kind: schemas.LogFile}, Data: []byte(text)})
		}
	}
	return files
}
