// Package transcripts checks golden files in a test's testdata. Each file has a setup, followed by commands and their expected output.
package transcripts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Check runs each command, which is the rest of a line that starts with the prompt. With update it rewrites the files.
func Check(t *testing.T, prompt string, update bool, run func(t *testing.T, setting, command string) string) {
	t.Helper()
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("testdata has no transcripts")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			parts := strings.Split(string(want), prompt)
			got := parts[0]
			for _, part := range parts[1:] {
				command, _, _ := strings.Cut(part, "\n")
				got += prompt + command + "\n" + run(t, parts[0], command)
			}
			if update {
				if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if got != string(want) || len(parts) < 2 {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}
