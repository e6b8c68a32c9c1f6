package guess

import (
	"context"
	"errors"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/schemas"
)

var older = []string{"2.0.1", "2.0.0", "1.9.2", "1.9.1", "1.9.0", "1.8.0", "1.7.0", "1.6.0", "1.5.0", "1.4.0", "1.3.1", "1.3.0"}

// wheelsWith returns wheels with one file, whose text changes from before to after at the release from. An empty text means no file.
func wheelsWith(file, before, from, after string) *WheelCache {
	return NewWheelCache(func(_ context.Context, version string) (fs.FS, error) {
		text, files := after, fstest.MapFS{"lib/other.py": {}}
		if pep440.Compare(version, from) < 0 {
			text = before
		}
		if text != "" {
			files[file] = &fstest.MapFile{Data: []byte(text)}
		}
		return files, nil
	})
}

func suggestion(t *testing.T, s *WheelCache, failure schemas.Failure) string {
	for _, clue := range Clues(&failure) {
		if version := s.Nearest(t.Context(), clue, "2.1.0", older); version != "" {
			return version
		}
	}
	return ""
}

func TestEachKindOfClueFindsTheLastReleaseBeforeAChange(t *testing.T) {
	const file = "lib/core.py"
	defined := []schemas.Definition{{Name: "Model", Files: []string{file}}}
	for name, c := range map[string]struct {
		failure       schemas.Failure
		before, after string
	}{
		"a module":    {schemas.Failure{Message: "No module named 'lib.core'"}, "pass", ""},
		"an import":   {schemas.Failure{Message: "cannot import name 'fit' from 'lib.core' (core.py)"}, "from .a import b, fit", "from .a import b"},
		"a constant":  {schemas.Failure{Message: "module 'lib.core' has no attribute 'INF'"}, "INF = 1e999", "# INF is gone"},
		"a list item": {schemas.Failure{Message: "module 'lib.core' has no attribute 'fit'"}, "__all__ = ['fit']", "__all__ = []"},
		"a method that another class still has": {
			schemas.Failure{Message: "'Model' object has no attribute 'fit'", Definitions: defined}, "  def fit(a):\n  def fit(b):", "  def fit(b):",
		},
		"a keyword": {
			schemas.Failure{Message: "Model.fit() got an unexpected keyword argument 'loud'", Definitions: defined},
			"def fit(self,\n  loud=False):\n", "def fit(self):\n  pass\ndef other(loud=1):\n",
		},
		"a message": {
			schemas.Failure{Message: "The weights must be positive, not -1", Frames: []schemas.Frame{{File: file}}},
			"pass", "raise ValueError(f'The weights must be positive, not {w}')",
		},
	} {
		for from, want := range map[string]string{"2.1.0": "2.0.1", "2.0.0": "1.9.2", "1.9.1": "1.9.0", "1.4.0": "1.3.1", "1.3.1": "1.3.0", "1.3.0": ""} {
			if got := suggestion(t, wheelsWith(file, c.before, from, c.after), c.failure); got != want {
				t.Errorf("%s, changed in %s: got %q, want %q", name, from, got, want)
			}
		}
	}
}

func TestWheelsThatCannotBeReadSuggestNothing(t *testing.T) {
	unreadable := NewWheelCache(func(context.Context, string) (fs.FS, error) { return nil, errors.New("the index serves no ranges") })
	if got := suggestion(t, unreadable, schemas.Failure{Message: "No module named 'lib.core'"}); got != "" {
		t.Errorf("got %q", got)
	}
}
