package redact

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// keyKinds make keys of 25 to 60 characters, or of their own usual length.
var keyKinds = func() map[string]func(*rand.Rand) string {
	draw := func(random *rand.Rand, alphabet string, length int) string {
		key := make([]byte, length)
		for i := range key {
			key[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(key)
	}
	kinds := map[string]func(*rand.Rand) string{
		"UUID": func(random *rand.Rand) string {
			h := draw(random, hex, 30)
			return fmt.Sprintf("%s-%s-4%s-a%s-%s", h[:8], h[8:12], h[12:15], h[15:18], h[18:])
		},
	}
	for name, alphabet := range map[string]string{
		"letters and digits": base62, "letters": base62[10:], "lower case and digits": base62[:36], "upper case and digits": base62[:10] + base62[36:],
		"lower case": base62[10:36], "upper case": base62[36:], "hex": hex, "upper-case hex": strings.ToUpper(hex), "URL-safe": base62 + "-_",
	} {
		kinds[name] = func(random *rand.Rand) string { return draw(random, alphabet, 25+random.IntN(36)) }
	}
	for name, c := range map[string]struct {
		encoding *base64.Encoding
		bytes    int
	}{"Fernet": {base64.URLEncoding, 32}, "base64 of 30 bytes": {base64.StdEncoding, 30}, "base64 of 64 bytes": {base64.StdEncoding, 64}} {
		kinds[name] = func(random *rand.Rand) string {
			data := make([]byte, c.bytes)
			for i := range data {
				data[i] = byte(random.Uint32())
			}
			return c.encoding.EncodeToString(data)
		}
	}
	return kinds
}()

// A key counts as missed if eight of its characters in a row are left. Run it with -v for the rates.
func TestFewRandomKeysAreMissed(t *testing.T) {
	const keys, piece = 10000, 8
	for name, generate := range keyKinds {
		random, missed := rand.New(rand.NewPCG(1, 2)), 0
		for range keys {
			code := `Client("` + generate(random) + `")`
			left := code[len(`Client("`) : len(code)-len(`")`)]
			for _, s := range findRandom(code) {
				if s.what == randomString {
					left = strings.Replace(left, code[s.start:s.end], " ", 1)
				}
			}
			for _, rest := range strings.Fields(left) {
				if len(rest) >= piece {
					missed++
					break
				}
			}
		}
		if t.Logf("%s: %d of %d missed", name, missed, keys); missed > keys/1000 {
			t.Errorf("too many keys of the kind %q are missed", name)
		}
	}
}
