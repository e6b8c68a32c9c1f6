package pyenv

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTrimMeasuresUnlessTheTallyIsUnderTheLimit(t *testing.T) {
	now := time.Now().Unix()
	for tally, prunes := range map[string]bool{
		fmt.Sprintln(now, 10):         false,
		fmt.Sprintln(now, 10, 50):     true,
		fmt.Sprintln(now-100_000, 10): true,
		fmt.Sprintln(now, "?"):        true,
		"":                            true,
	} {
		m := newManager(t)
		must(t, m.SetLimit(100))
		writeFiles(t, m.cache, map[string]string{"tally": tally, "uv/wheel": strings.Repeat("x", 200)})
		m.Grew(50)
		m.Trim(t.Context())
		if pruned := !hasContent(filepath.Join(m.cache, "uv", "wheel")); pruned != prunes {
			t.Errorf("with the tally %q, pruned is %t", tally, pruned)
		}
	}
}

func TestTheCacheIsTrimmedDuringALongSearch(t *testing.T) {
	m := newManager(t)
	must(t, m.SetLimit(100))
	writeFiles(t, m.cache, map[string]string{"uv/wheel": strings.Repeat("x", 200)})
	for _, step := range []struct {
		free   uint64
		pruned bool
	}{{10 << 30, false}, {10<<30 - 1<<20, false}, {8 << 30, true}} {
		m.trimDuringSearch(t.Context(), func() uint64 { return step.free })
		if pruned := !hasContent(filepath.Join(m.cache, "uv", "wheel")); pruned != step.pruned {
			t.Errorf("with %d bytes free, pruned is %t", step.free, pruned)
		}
	}
}

func TestTheNextInstallationFinishesAnInterruptedTrim(t *testing.T) {
	m := newManager(t)
	must(t, m.SetLimit(100))
	wheel := filepath.Join(m.cache, "uv", "wheel")
	writeFiles(t, m.cache, map[string]string{"uv/wheel": strings.Repeat("x", 200)})
	m.Grew(200)
	spent, cancel := context.WithCancel(t.Context())
	cancel()
	if m.Trim(spent); !hasContent(wheel) {
		t.Fatal("Trim continued after its context was cancelled")
	}
	if m.trimDuringSearch(t.Context(), func() uint64 { return 10 << 30 }); hasContent(wheel) {
		t.Error("the cache stays over its limit")
	}
}
