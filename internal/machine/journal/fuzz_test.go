package journal

import (
	"bytes"
	"os"
	"testing"
)

func frozen(t testing.TB, name string) []byte {
	data, err := os.ReadFile("../../../tests/format1/journal/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAJournalTruncatedAnywhereIsReadable(t *testing.T) {
	data := frozen(t, "journal.jsonl")
	for end := bytes.IndexByte(data, '\n') + 1; end < len(data); end += 97 {
		session, err := parse(bytes.NewReader(data[:end]))
		whole := data[:bytes.LastIndexByte(data[:end], '\n')]
		if err != nil || len(session.Cells) != bytes.Count(whole, []byte("\n{\"cell\":")) {
			t.Fatalf("truncated at %d: %v", end, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(frozen(f, "journal.jsonl"), frozen(f, "fault.log"), "F tensor.cc:681] Check failed")
	f.Add([]byte("{\"start\":{\"version\":1}}\n{\"cell\":{\"number\":1}}\n{\"end\":{\"number\":1,\"failure\":{}}}\n"), []byte{}, "")
	f.Fuzz(func(t *testing.T, lines, fault []byte, words string) {
		session, err := parse(bytes.NewReader(lines))
		if err != nil {
			return
		}
		session.Fault, session.StderrTail, session.Readable = string(fault), words, []string{}
		session.Process(len(session.Cells))
		session.Variables(len(session.Cells))
		if death := session.Death(nil); death != nil && death.Cell != len(session.Cells) {
			t.Fatalf("a death in cell %d of %d", death.Cell, len(session.Cells))
		}
		session.LastFailure()
	})
}
