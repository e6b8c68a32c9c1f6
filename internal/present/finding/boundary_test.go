package finding

import (
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

func TestLinks(t *testing.T) {
	const notes = "https://example.org/changes"
	for _, c := range []struct{ notes, repository, want string }{
		{notes, "https://github.com/jax-ml/jax/issues", notes + " https://github.com/jax-ml/jax/compare/jax-v1.0...jax-v2.0"},
		{notes, "https://github.com/owner/toy", notes},
		{"", "https://github.com/owner/toy", "https://github.com/owner/toy/releases"},
		{"https://example.org/\nrm -rf", "file:///etc", ""},
	} {
		w := writer{q: &question.Question{Code: &trial.Code{}}}
		w.q.Code.Packages = []schemas.Package{{Name: "toy", ReleaseNotes: c.notes, Repository: c.repository}}
		if got := strings.Join(w.links("toy", "1.0", "2.0"), " "); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
