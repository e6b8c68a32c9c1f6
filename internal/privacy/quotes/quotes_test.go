package quotes

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func file(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

var madeUp = regexp.MustCompile(`zq[a-z]+`)

func isOwn(word string) bool { return word == "ceo" }

func TestWordsOfTheDataAreFoundHoweverTheCodeChangedThem(t *testing.T) {
	data := file(t, "staff.csv", strings.Repeat("1,2\n", 1<<18)+"Zelda Vandersloot,quentinOkonkwo,CEO,4539148803436467,Müller,王小明,123-45-6789,AB-12345,Li Wu,could not convert,1234\n")
	for text, want := range map[string]string{
		"could not convert string to float: 'Zelda Vandersloot'": "could not convert string to float: '_ _'",
		"ZELDA.VANDERSLOOT@x, okonkwo, dept_Zelda, ZeldaSmith":   "_._@x, _, dept__, _",
		"'123-45-6789', AB-12345 and Li Wu on 2026-01-02":        "'_', _ and _ on 2026-01-02",
		"0  Zelda Vandersl...":                                   "0  _ _...",
		"card 4539148803436467 of the CEO at 1234":               "card _ of the CEO at 1234",
		`'a\nzelda' MÜLLER 王小明`:                                  `'a\n_' _ _`,
		`  File "zelda.py", line 3`:                              `  File "zelda.py", line 3`,
	} {
		hide := Hider(Find(isOwn, text).In(t.Context(), []string{data}))
		if got := madeUp.ReplaceAllString(hide(text), "_"); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestAWordInNoTextOfTheProgramsIsUnexplained(t *testing.T) {
	library := file(t, "lib.so", "\x00\x00cannot reindex on %s\x00")
	text := `cannot reindex on Adlez\xc3\xa9 in 1234567`
	if got := Hider(Find(isOwn, text).Unexplained(t.Context(), []string{library}))(text); madeUp.ReplaceAllString(got, "_") != "cannot reindex on _ in 1234567" {
		t.Errorf("got %q", got)
	}
}
