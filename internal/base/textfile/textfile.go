// Package textfile reads text files with any line endings, and with or without a byte order mark.
package textfile

import (
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// LineEnds turns Windows' and the old Mac's line ends into \n.
var LineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read returns a file's text with \n line endings. It honours a byte order mark, such as the one that PowerShell's `>` writes.
func Read(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return Decode(data)
}

// Decode is Read for a file's content.
func Decode(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return LineEnds.Replace(string(data)), err
}
