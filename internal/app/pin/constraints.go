package pin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

// This file writes the pins as a constraints file.

const constraintsHeader = "# Written by reprobox pin. Use it with: pip install -c THIS_FILE\n"

// checkWritable returns an error if the file's folder is missing, or the file exists and was not written by reprobox.
func checkWritable(name string) error {
	if name == "" {
		return nil
	}
	if info, err := os.Stat(filepath.Dir(name)); err != nil || !info.IsDir() {
		return fmt.Errorf("cannot write %s: there is no folder %s", name, filepath.Dir(name))
	}
	text, err := textfile.Read(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && text != "" && !strings.HasPrefix(text, constraintsHeader):
		return hint.Add(fmt.Errorf("-o %s would overwrite a file that pin did not write", name), "choose another name")
	}
	return err
}

// writeConstraints writes the pins to a file. If none were found, it leaves an existing file unchanged.
func writeConstraints(name string, result *schemas.Pinning) error {
	if name == "" || result.Outcome == schemas.NotFound {
		return nil
	}
	text := constraintsHeader
	if result.Python != "" {
		text += "# These need Python " + result.Python + ".\n"
	}
	causes := slices.Concat(result.Causes, result.AlsoNeeded)
	for _, pin := range result.Pins {
		for _, c := range causes {
			if strings.HasPrefix(pin, c.Package+"==") && c.FirstBad != "" {
				kind, _, _ := strings.Cut(c.Error, ":") // the message may quote data, and this file is meant to be committed
				text += report.OneLine(fmt.Sprintf("# %s in %s, since %s", kind, strings.Split(c.Where, "[")[0], c.FirstBad)) + "\n"
			}
		}
		text += pin + "\n"
	}
	return atomicfile.WriteBytes(name, 0o644, []byte(text))
}
