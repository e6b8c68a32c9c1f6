package capture

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

const logBytes = 256 << 10

// includedFiles lists the files at and below the --include paths, following links.
func includedFiles(paths []string) ([]string, error) {
	var files []string
	var walk func(name string, above []fs.FileInfo) error
	walk = func(name string, above []fs.FileInfo) error {
		info, err := os.Stat(name)
		switch {
		case err != nil:
			return fmt.Errorf("--include: %w", err)
		case info.Mode().IsRegular():
			files = append(files, name)
			return nil
		case !info.IsDir():
			return fmt.Errorf("--include: %s is neither a file nor a folder", name)
		case slices.ContainsFunc(above, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
			return nil
		}
		entries, err := os.ReadDir(name)
		for _, entry := range entries {
			if err == nil && !isClutter(filepath.Join(name, entry.Name())) {
				err = walk(filepath.Join(name, entry.Name()), append(above, info))
			}
		}
		return err
	}
	for _, name := range paths {
		if err := walk(name, nil); err != nil {
			return nil, err
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// isClutter finds what nobody means by including a folder: history, caches, environments and earlier bundles.
func isClutter(name string) bool {
	return slices.Contains([]string{".git", "__pycache__", ".ipynb_checkpoints", ".DS_Store"}, filepath.Base(name)) ||
		strings.HasSuffix(name, bundle.Suffix) || isFile(filepath.Join(name, "pyvenv.cfg"))
}

// portable returns a path as a bundle has it: relative inside the working folder, else absolute,
// with forward slashes.
func portable(workDir, name string, mask func(string) string) string {
	if rel, inside := dirs.Within(workDir, name); inside {
		return mask(rel)
	}
	return portableAbsolute(name, mask)
}

func portableAbsolute(name string, mask func(string) string) string {
	masked := filepath.ToSlash(mask(name))
	if volume := filepath.VolumeName(masked); volume != "" {
		masked = strings.Trim(volume, `:/\`) + masked[len(volume):]
	}
	return path.Join("/", masked)
}

// overdrawn matches all but the last state of a line that a progress bar has redrawn.
var overdrawn = regexp.MustCompile(`[^\n]*\r([^\r\n])`)

// readLogs returns the ends of the logs, unmasked.
func (r *request) readLogs(dir string, session *journal.Session) []bundle.File {
	type log struct{ name, file string }
	logs := []log{{"stderr.log", "stderr.log"}}
	if isFile(filepath.Join(dir, "python-stderr.log")) && session.Source.Kind != schemas.SourceCommand {
		// In a kernel, sys.stderr does not lead to descriptor 2.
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
		if strings.Contains(text, "\r") {
			text = overdrawn.ReplaceAllString(text, "$1")
		}
		if strings.TrimSpace(text) != "" {
			files = append(files, bundle.File{File: schemas.File{Path: each.name, Kind: schemas.LogFile}, Data: []byte(text)})
		}
	}
	return files
}
