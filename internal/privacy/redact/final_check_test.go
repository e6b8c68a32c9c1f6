package redact

import (
	"encoding/binary"
	"errors"
	"strings"
	"testing"
)

func TestTheFinalCheckFindsWhatMaskingCannotReach(t *testing.T) {
	token, password := "hf_"+fake(base62, 34), fake(base62, 12)
	m := New(Identity{})
	m.LearnEnvironment(map[string]string{"DB_PASSWORD": password})
	for _, secret := range []string{token, password} {
		for name, content := range map[string]string{
			"binary": "\x00\x01\xff" + secret + "\x00\x00",
			"UTF-16": wide(binary.LittleEndian, "a "+secret)[2:],
			"UTF-32": strings.Join(strings.Split(" "+secret, ""), "\x00\x00\x00"),
			"long":   strings.Repeat("0,", chunkBytes/2-4) + secret,
		} {
			err := m.CheckStream("shop.db", strings.NewReader(content))
			if !errors.Is(err, ErrUnmaskedSecret) || !strings.Contains(err.Error(), "shop.db") || strings.Contains(err.Error(), secret) {
				t.Errorf("%s: got %v", name, err)
			}
		}
		if err := m.Check("a cell", m.Text(secret)); err != nil {
			t.Errorf("a placeholder gives %v", err)
		}
	}
}
