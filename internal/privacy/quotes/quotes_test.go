package quotes

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func file(t *testing.T, name, content string) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{path}
}

const nearbyModule = `"""Examples: Alice Baker Carol."""
class Timestamp:
    def fit(self, solver):
        """Such as Diane."""
        # or Edgar
        if solver not in ("lbfgs", "saga", Mark, "flu"):
            raise ValueError(f"Length of values ({n}) does not "
                f"match length of index ({m})")
        warn("this keyword was deprecated in 1.2 and goes away soon")
`

const nativeLibrary = "\x00could not convert string to float: %R\x00mat1 and mat2 shapes cannot be multiplied (\x00CudnnRNN\x00Paris\x00__inference_train_function\x00dense\x00\\u674e\\u5a1c\x00int() with base %d\x00values to unpack\x00"

// sources returns evidence with no data files, as when only native code has read the data.
func sources(t *testing.T) Sources {
	t.Helper()
	public := NewPublic()
	public.AddCode("raise ValueError(f'bad age {age} for the CEO', limit=65); Dense()")
	public.AddColumn("size")
	public.AddSize(50257)
	public.AddPackage("numpy", "2.2.6")
	return Sources{
		Public: public, Started: time.Now(), Nearby: file(t, "fit.py", nearbyModule),
		Libraries: [][]string{file(t, "lib.dylib", strings.Repeat("\x01", chunkBytes-20)+nativeLibrary)},
	}
}

func masked(s Sources, text Text) string {
	return placeholder.ReplaceAllStringFunc(NewMasker(s, text).Mask(text), func(found string) string {
		if strings.HasPrefix(found, "zqnum") {
			return "#"
		}
		return "_"
	})
}

func TestDataIsMaskedWithoutBeingSeen(t *testing.T) {
	s := sources(t)
	for text, want := range map[string]string{
		"could not convert string to float: 'zelda.okonkwo@corp.rs'":                 "could not convert string to float: '_'",
		"bad age 47 for the CEO":                                                     "bad age # for the CEO",
		"李 娜, Ωμέγα, Ёж, عمر, 🙂, Li, flu, M, Will, \\u674e\\u5a1c, b'Jos\\xc3\\xa9'": "_, _, _, _, _, _, _, _, _, _, b'_'",
		"1931-07-23T09:15:00Z, 23/07/1931, 23.07.31; at 23 July 1931":                "9999-99-99T99:99:99Z, 99/99/9999, 99.99.99; at # _ #",
		"(987654, 52.918273, 9.8e+05, 7, 65)":                                        "(#, #, #, #, #)",
		"$1,234.50 to 555-0142":                                                      "$9,999.99 to 999-9999",
		"{'size': 187, 'length': 12} size 34":                                        "{'size': #, 'length': #} size #",
		"bad age for the CEO: train, or 'train'":                                     "bad age for the CEO: _, or '_'",
		"bad row 83, index 47, at row 5":                                             "bad row #, index #, at row 5",
		"for 2 out of 2 values: [9879719, 1859913]":                                  "for # out of 2 values: [#, #]",
		"got 2 elements: 47":                                                         "got 2 elements: #",
		"shape (2,): [47 52]":                                                        "shape (2,): [# #]",
		"shape=(2,), dtype=int64, array([47, 52])":                                   "shape=(2,), dtype=int64, array([#, #])",
		"axis=8, value=47":                                                           "axis=8, value=#",
		"shape (2,) [47 52], shape (1,) [47]":                                        "shape (2,) [# #], shape (1,) [#]",
		"shape (2,) 47 in 2 rows, value 52":                                          "shape (2,) # in 2 rows, value #",
		"samples: [47, 52], features 47":                                             "samples: [#, #], features #",
		"in row 5: age 147":                                                          "in row 5: age #",
		"row: 987654 and line 4,987654":                                              "row: # and line #,#",
		"Alice Baker Carol, Diane, Edgar, Paris":                                     "_, _, _, _",
		"Mark Okonkwo, SW1A 1AA, a8f3c2, user_48151623":                              "_, _, _, _",
		"1931-07-23 09:15:00 is before the run":                                      "9999-99-99 99:99:99 is _ the _",
		"caf\xe9 \x1b[1mZelda\x1b[0m\\nQuentin":                                      "_ \x1b[1m_\x1b[0m\\n_",
	} {
		if got := masked(s, Text{Value: text}); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestWhatAMaintainerNeedsIsKept(t *testing.T) {
	s := sources(t)
	for _, text := range []string{
		"Length of values (37) does not match length of index (1460)",
		"mat1 and mat2 shapes cannot be multiplied (32x784 and 128x10)",
		"expected shape (None, 224, 224, 3) but got [8, 1281167] of float32 or bfloat16",
		"dimension must be 3 and not 4; 17 rows, 21.8 TiB, index 50257, limit 65",
		"expected 3 fields in line 5, saw 4",
		"number of samples: [100, 80], with shapes (3,) (4,)",
		"<cell 3>:14: Warning: the object's train is not valid in Dense.__setstate__() at 0.25s",
		"invalid literal for int() with base 10; too many values to unpack (expected 2, got 3)",
		"'Timestamp' is not in {'saga', 'lbfgs'} for 'CudnnRNN' of dense_12 in __inference_train_function_1234",
		"this keyword was deprecated in 1.2 and goes away soon",
		"numpy 1.26 and version 8.6, not 2.13.1",
		"[Errno 2] at 0x7f3a2b1c9d60: byte 0xe9 in position 1077, exit code 137",
		`  File "/srv/env/odd/place.py", line 3, in wobble`,
		"/srv/env/odd/place.py:33: error in libcudnn_ops.so.9 at op_kernel.cc:1830",
		time.Now().Format(time.DateTime) + ".123456: E tensorflow/core/kernels/conv_ops.cc:193] failed",
		"W0101 08:00:00.123456 4242 agent.py:12] failed\nsamples:  17%|█▋        | 17/100 [00:01<00:08,  9.50it/s]",
	} {
		if got := masked(s, Text{Value: text}); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestKnownDataOverrulesWeakEvidence(t *testing.T) {
	s := sources(t)
	s.Data = file(t, "people.csv", "\xff\xfe"+strings.Join(strings.Split("MARK,saga,7391,8.6,goes away soon,could convert string,", ""), "\x00")+"\x00")
	text := "could not convert string to float: 'Mark', 'saga' at position 7391 of version 8.6, 'goes away soon'"
	if got, want := masked(s, Text{Value: text}), "could not convert string to float: '_', '_' at position # of version #, '_'"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestTheCheckShowsWhatIsData(t *testing.T) {
	s := sources(t)
	s.Checked = "Wobbly gizmo 'zqbza' weighs 12.5 of at most 99.5, for age 31, with 36 rows"
	text := Text{Value: "Wobbly gizmo 'saga' weighs 13.5 of at most 99.5, for age 65, with 37 rows", Compared: true}
	if got, want := masked(s, text), "Wobbly gizmo '_' weighs # of at most 99.5, for age #, with 37 rows"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestSyntheticDataMayMatchARealValue(t *testing.T) {
	s := sources(t)
	s.Data = file(t, "people.csv", "Zelda,47,May 3 1967\n")
	s.Checked = "'zqbza' of age 47 on May 9 1950\nlabel 47 is not valid"
	if got, want := masked(s, Text{Value: "'Zelda' of age 47 on May 3 1967\nlabel 47 is not valid"}), "'_' of age # on _ # #\nlabel 47 is not valid"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestNumbersAreKeptIfTheCodeHasNoInput(t *testing.T) {
	s := sources(t)
	s.NoInput = true
	if got := masked(s, Text{Value: "Zelda: 0.731, 42"}); got != "_: 0.731, 42" {
		t.Errorf("got %q", got)
	}
}

func TestWordsInIncludedFilesAreKept(t *testing.T) {
	s := sources(t)
	s.Included = file(t, "plots.csv", "Zelda,48151623\n")
	if got := masked(s, Text{Value: "Zelda or Quentin: 48151623"}); got != "Zelda or _: 48151623" {
		t.Errorf("got %q", got)
	}
}

func TestEqualValuesGetOnePlaceholderAndThePatternFitsOthers(t *testing.T) {
	text := Text{Value: "bad age 47 for Zelda Okonkwo on 1931-07-23, not 48 for Zelda Okonkwo"}
	got := NewMasker(sources(t), text).Mask(text)
	if got != "bad age zqnuma for zqtexta on 9999-99-99, not zqnumb for zqtexta" {
		t.Errorf("got %q", got)
	}
	for other, fits := range map[string]bool{
		text.Value: true, "bad age 3 for zqbza on 2000-1-01, not 4 for zqbzb": true, "bad size 3 for a on 2000-01-01, not 4 for b": false,
	} {
		if Pattern(got)(other) != fits {
			t.Errorf("%q: want %v", other, fits)
		}
	}
}

func TestNamesOfFiles(t *testing.T) {
	s := sources(t)
	s.Public.AddCode("data sales fold visit Pat")
	s.Data = file(t, "ids.csv", "48151623\n")
	paths := []string{
		"data/sales_2021.csv", "data/fold3.npy", "data/sales_2021-03-04.csv", "data/48151623.csv", "data/visit_Pat_Okonkwo.csv.gz",
		"data/Quentin/sales.CSV", "data/Quentin/Zelda.Smith.txt",
	}
	names := func(lists bool) (list []string) {
		for _, each := range MaskPaths(s, paths, []string{"visit_*", "data/sales", "Pat Sample", "Ze*"}, lists) {
			list = append(list, each.Masked+" "+each.Pattern)
		}
		return list
	}
	want := []string{
		"data/20000101.csv data/*.csv", "data/zqtextbaab/Zezqtextbaac.zqtextbaaa.txt data/*/Ze*.*.txt", "data/zqtextbaab/sales.CSV data/*/sales.CSV",
		"data/visit_zqtextbaad_zqtextbaaa.csv.gz data/visit_*_*.csv.gz",
	}
	if got := names(false); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := names(true); len(got) != len(want)+1 || got[3] != "data/sales_2000-01-04.csv data/sales_*-*-*.csv" {
		t.Errorf("in a listing, got %q", got)
	}
}

func TestPromptsInSettings(t *testing.T) {
	public := NewPublic()
	public.AddCode("role = 'user'")
	const untouched = "model: bert-base-uncased  # the one that we have used all along\nlr: 3e-4\nname: Baseline Run\n" +
		"query: select name from people where age is null\nrun: python train.py --epochs 2 and then some more\n" +
		"prompt:\n  max_tokens: 512\n  strip: True\n  file: prompts/main.txt\n  _target_: app.Prompt\n"
	for text, want := range map[string]string{
		untouched: untouched,
		"few_shot:\r\n- user: Li Wu, 900-55 {name} <|end|>\r\n  reply: Zoë\r\nlabel: Two Words\r\n": "few_shot:\r\n- user: zq zq, 001-01 {name} <|end|>\r\n  reply: zqé\r\nlabel: Two Words\r\n",
		"system: |\n  Mia: flu\n\n  # 7\nnext: Mia\n":                                               "system: |\n  zqz: zqz\n\n  # 9\nnext: Mia\n",
		"examples:\n  - dob: 1961-03-11\n    dx: flu\n    pay: 73\n    ok: true\nk: 73\n":           "examples:\n  - dob: 2000-01-01\n    dx: zqz\n    pay: 99\n    ok: true\nk: 73\n",
		"few_shot:\n  k: 5\n  kind: flu\n[[examples]]\ndx = 'flu'\n":                                "few_shot:\n  k: 5\n  kind: flu\n[[examples]]\ndx = 'zqz'\n",
		"{\n \"shots\": [\n  {\n   \"dx\": \"flu\"\n  }\n ],\n \"dx\": \"flu\"\n}":                  "{\n \"shots\": [\n  {\n   \"dx\": \"zqz\"\n  }\n ],\n \"dx\": \"flu\"\n}",
		"note: Mia has had the flu\n":                                                               "note: zqz zqz zqz zqz zqz\n",
		"[prompts]\nmain = \"\"\"Hi\nMia = flu\"\"\"\nn = 3\n[run]\nwho = 'Mia'\n":                  "[prompts]\nmain = \"\"\"zq\nzqz = zqz\"\"\"\nn = 3\n[run]\nwho = 'Mia'\n",
		`{"who": "Mia", "messages": [{"role": "user", "text": "Hi \"\u674e\"\nMia"}]}`:              `{"who": "Mia", "messages": [{"role": "user", "text": "zq \"\u00e9\"\nzqz"}]}`,
		`chat_template: "{% set s = 'Hi Mia' %}{{ m['content'] }} Bye"`:                             `chat_template: "{% set s = 'zq zqz' %}{{ m['content'] }} zqz"`,
	} {
		if got := public.MaskSettings("conf/run.yaml", text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	if got := public.MaskSettings("conf/prompts.yaml", "main: Hi Mia\n"); got != "main: zq zqz\n" {
		t.Errorf("got %q", got)
	}
}

func BenchmarkSearchingALibrary(b *testing.B) {
	text, s := []byte(strings.Repeat(nearbyModule+nativeLibrary, 1000)), newSearch(false)
	tokens, _ := tokenize("cannot be multiplied")
	s.want(tokens)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		s.scanText(text)
	}
}
