package main

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/notebook"
)

func TestAMistypedLineGetsAdvice(t *testing.T) {
	for line, want := range map[string]string{
		"--frobnicate":               "see `%reprobox --help`",
		"bisect --frobnicate":        "see `%reprobox bisect --help`",
		"triag":                      "see `%reprobox --help`",
		"--expect a > -1 --no-check": "as in: --expect 'a > -1'",
		"--expect=a > 0":             "as in: --expect 'a > 0'",
		"--keep a b":                 "as in: --keep a --keep b",
		"-o bug.tgz main.go":         "did you mean --include main.go?",
		"--no-check bug.tgz":         "did you mean -o bug.tgz?",
		"replay --pdb":               "need a terminal\nhint: in a notebook, use %debug",
	} {
		_, err := streams{out: io.Discard, err: io.Discard}.parseMagic(t.Context(), strings.Fields(line))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", line, err, want)
		}
	}
}

func TestPinIsGivenTheJournalAndThePython(t *testing.T) {
	s := streams{cell: &cell{kernel: notebook.Kernel{Journal: t.TempDir(), Dead: "dead", Python: "kernel"}}}
	for line, want := range map[string]string{
		"pin":                "--journal dead --python kernel",
		"pin --python other": "--journal dead",
		"pin a.ipynb":        "--python kernel",
		"pin -- make":        "--python kernel",
	} {
		app := &cli.App{Commands: []*cli.Command{{Name: "pin", Flags: []cli.Flag{&cli.StringFlag{Name: "python"}}}}}
		c, err := parse(t.Context(), app, strings.Fields(line))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := s.impliedArguments(c); err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s is given %q (%v), want %s", line, got, err, want)
		}
	}
}

func TestAShorterLineCoversTheOneBefore(t *testing.T) {
	var out strings.Builder
	rewrite := overwriter(&out)
	for _, text := range []string{"building", "run", ""} {
		rewrite(text)
	}
	if want := "building\rrun     \r   \r"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
