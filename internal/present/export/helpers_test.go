package export

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/base/dirs/dirstest"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/python"
)

func TestMain(m *testing.M) { dirstest.Run(m) }

func TestHelpersAreSplitAsPythonParsesThem(t *testing.T) {
	helpers := allHelpers()
	var sources []string
	for _, file := range helperFiles {
		source, err := python.Files.ReadFile("reprobox/" + file)
		if err != nil {
			t.Fatal(err)
		}
		sources = append(sources, string(source))
	}
	outlines, err := pyreader.New("").Read(t.Context(), sources...)
	if errors.Is(err, pyreader.ErrNoPython) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	var functions []string
	for _, file := range outlines {
		lines := strings.SplitAfter(file.Code, "\n")
		for _, statement := range topLevel(file) {
			if strings.HasPrefix(lines[statement.Line-1], "def ") {
				functions = append(functions, strings.Join(lines[statement.First-1:statement.Last], ""))
			}
		}
	}
	if !slices.EqualFunc(helpers, functions, func(h helper, function string) bool { return h.source == function }) {
		t.Fatalf("the %d helpers are not the files' %d functions", len(helpers), len(functions))
	}
	for _, h := range helpers {
		for _, other := range helpers {
			isCalled := regexp.MustCompile(`[^.\w]` + other.name + `\(`).MatchString(h.source)
			if isCalled && !h.needs(other) {
				t.Errorf("%s would be exported without %s", h.name, other.name)
			}
		}
	}
}
