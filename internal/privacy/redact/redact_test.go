package redact

import (
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/base/dirs/dirstest"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/schemas"
)

const (
	base62 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	base32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	hex    = "0123456789abcdef"
)

// fake makes a secret at run time, so that secret scanners do not report these files.
func fake(alphabet string, length int) string {
	random := rand.New(rand.NewPCG(uint64(len(alphabet)), uint64(length)))
	secret := make([]byte, length)
	for i := range secret {
		secret[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(secret)
}

func TestMain(m *testing.M) { dirstest.Run(m) }

var reader = pyreader.New("")

func read(t *testing.T, code string) pysource.Outline {
	t.Helper()
	return readAll(t, code)[0]
}

func readAll(t *testing.T, codes ...string) []pysource.Outline {
	t.Helper()
	outlines, err := reader.Read(t.Context(), codes...)
	if errors.Is(err, pyreader.ErrNoPython) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return outlines
}

func pemKey(lineBreak string) string {
	const label = "PRIVATE KEY-----"
	return "-----BEGIN " + label + strings.Repeat(lineBreak+fake(base62, 64), 8) + lineBreak + "-----END " + label
}

func TestSecretsAreMasked(t *testing.T) {
	// In each form, § is the secret and all else must stay.
	for _, c := range []struct{ form, secret string }{
		{"login(ghp_§)", fake(base62, 36)},
		{"use github_pat_§ here", fake(base62, 82)},
		{"use glpat-§ here", fake(base62, 20)},
		{"login('hf_§')", fake(base62, 34)},
		{"OpenAI('sk-§')", "proj-" + fake(base62, 48)},
		{"id AKIA§ here", fake(base32, 16)},
		{"maps('AIza§')", fake(base62, 35)},
		{"xoxb-§", fake(hex[:10], 12) + "-" + fake(hex[:10], 13) + "-" + fake(base62, 24)},
		{"got § back", "eyJ" + fake(base62, 30) + ".eyJ" + fake(base62, 40) + "." + fake(base62, 43)},
		{`{"username":"a","key":"§"}`, fake(hex, 32)},
		{"wandb.login(key='§')", fake(hex, 40)},
		{"postgresql://app:§@db.example.com/x", "p@ss" + fake(base62, 5)},
		{"redis://:§@localhost", fake(base62, 9)},
		{"git+https://§@example.com/a.git", fake(hex, 40)},
		{"http://localhost:8888/lab?token=§ is ready", fake(hex, 48)},
		{"https://example.com/a.csv?v=1&X-Amz-Signature=§&x=2", fake(hex, 64)},
		{"Authorization: Bearer §", fake(base62, 24)},
		{"connect(password='§')", "short"},
		{`os.environ["DB_PASSWORD"] = "§"`, fake(base62, 10)},
		{`{\"api_key\": \"§\"}`, fake(base62, 11)},
		{"export AWS_SECRET_ACCESS_KEY=§\nls", fake(base62, 40)},
		{"db:\n  password: §\n", fake(base62, 14)},
		{"train.py --hub-token § --epochs 3", fake(base62, 18)},
		{"UUID: GPU-§", strings.Join([]string{fake(hex, 8), "0a1b", "2c3d", "4e5f", fake(hex, 12)}, "-")},
	} {
		before, after, _ := strings.Cut(c.form, "§")
		got := New(Identity{}).Text(before + c.secret + after)
		placeholder, starts := strings.CutPrefix(got, before)
		placeholder, ends := strings.CutSuffix(placeholder, after)
		if !starts || !ends || len(placeholder) != len(c.secret) || !isPlaceholder(placeholder) {
			t.Errorf("%q with %q became %q", c.form, c.secret, got)
		}
	}
}

func TestOrdinaryCodeIsUntouched(t *testing.T) {
	m := New(Identity{Home: "/root", Host: "localhost", Users: []string{"root", "adam"}})
	m.LearnEnvironment(map[string]string{"TOKENIZERS_PARALLELISM": "sequential", "MAX_TOKENS": "100000", "USE_AUTH": "enabled"})
	for _, code := range []string{
		`model.compile(optimizer="adam", mode="sequential", steps="100000", state="enabled")`,
		`tokenizer = AutoTokenizer.from_pretrained("bert-base-uncased", pad_token="<|endoftext|>", eos_token="[SEP]")`,
		`key = "encoder.layer.11.attention.self.query.weight"`,
		`metric_key = "eval_top5_accuracy_epoch_100"`,
		`key, subkey = jax.random.split(jax.random.PRNGKey(1234567890))`,
		`config = {"token": "classification_head", "revision": "` + fake(hex, 40) + `"}`,
		`url = f"postgresql://{user}:{password}@{host}/db"`,
		`connect(password="${DB_PASSWORD}", api_key=os.environ["API_KEY"], secret="<yours>")`,
		`hf_hub_download("org/task-specific-distilled-model-for-ner-v2", "model.safetensors")`,
		`get("https://example.com/home/index.html?page=2")  # Basic preprocessing`,
		`open("/rootfs/data/home/x.csv"); open("/home/user/x.csv")`,
	} {
		outline := read(t, code)
		m.LearnCode(outline)
		if asCode, asText := m.Code(outline), m.Text(code); asCode != code || asText != code {
			t.Errorf("%s\nbecame\n%s\n%s", code, asCode, asText)
		}
	}
}

func TestHomesAndNames(t *testing.T) {
	unix := Identity{Home: "/home/account7", Host: "gpu-node-3.example.com", Users: []string{"account7", "lab"}}
	windows := Identity{Home: `C:\Users\Lab Account`}
	for _, c := range []struct {
		id         Identity
		text, want string
	}{
		{Identity{Home: `D:\staff\rn`}, `open('D:\\staff\\rn\\a.csv')`, `open('/home/user\\a.csv')`},
		{windows, `c:\users\second\x`, `/home/user\x`},
		{unix, `File "/home/account7/a.py"`, `File "/home/user/a.py"`},
		{unix, "PATH=/Users/other/bin:/home/other.", "PATH=/home/user/bin:/home/user."},
		{unix, "file:///home/other/x \x1b[32m/home/other/y", "file:///home/user/x \x1b[32m/home/user/y"},
		{unix, "cannot stat ‘/home/other/x’", "cannot stat ‘/home/user/x’"},
		{unix, "\ufeff/home/other/x", "\ufeff/home/user/x"},
		{unix, "gcc -I/home/account7/include", "gcc -I/home/user/include"},
		{unix, "account7@gpu-node-3:/scratch/account7 account77", "user@host:/scratch/user account77"},
		{unix, "the lab has /tmp/pytest-of-lab and /data/lab", "the lab has /tmp/pytest-of-user and /data/user"},
		{Identity{Home: "/nfs/a1/"}, "/nfs/a1/x /nfs/a12/x", "/home/user/x /nfs/a12/x"},
		{windows, `C:\Users\Lab Account\x 'C:\\Users\\Lab Account' C:/Users/Lab Account/x`, `/home/user\x '/home/user' /home/user/x`},
	} {
		if got := New(c.id).Text(c.text); got != c.want {
			t.Errorf("%q became %q, want %q", c.text, got, c.want)
		}
	}
}

func TestEnvironmentValues(t *testing.T) {
	secret, folder := fake(base62, 15), t.TempDir()
	m := New(Identity{})
	m.LearnEnvironment(map[string]string{"MY_TOKEN": secret + "\n", "DB_PASS": "banana", "CREDENTIALS_DIR": folder, "MODEL": "resnet50v2"})
	for _, c := range []struct{ got, want string }{
		{m.Text("401 for <" + secret + ">"), "401 for <MASKED1xxxxxxxx>"},
		{m.Text("banana bananas"), "ASKED2 bananas"},
		{m.Data("banana,1"), "banana,1"}, // a plain word may be a label in the data
		{m.Text("resnet50v2"), "resnet50v2"},
		{m.Text(folder), New(Identity{}).Text(folder)},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestOnePlaceholderEverywhere(t *testing.T) {
	first, second := fake(base62, 12), fake(hex, 12)
	code := "a(password='" + first + "'); b(password='" + second + "'); d['" + first + "']"
	m := New(Identity{})
	outline := read(t, code)
	m.LearnCode(outline)
	got := []string{m.Text("KeyError: " + first), m.Code(outline), m.Data("x," + second)}
	m.Quietly(func() { m.Text(code) })
	want := []string{"KeyError: MASKED1xxxxx", "a(password='MASKED1xxxxx'); b(password='MASKED2xxxxx'); d['MASKED1xxxxx']", "x,MASKED2xxxxx"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := m.Masked(); !slices.Equal(got, []schemas.Masked{{What: "password", Count: 5}}) {
		t.Errorf("counted %+v, want 5 passwords", got)
	}
}

func TestMaskedCodeStillRuns(t *testing.T) {
	for code, want := range map[string]string{
		"import account7\nprint('account7')":                   "import account7\nprint('account7')",
		"print('account7')  # by account7":                     "print('user')  # by user",
		"f(password='test'); train_test_split(split='test')":   "f(password='KED1'); train_test_split(split='test')",
		"model_v2 = f(password='model_v2'); print(model_v2)":   "model_v2 = f(password='MASKED1x'); print(model_v2)",
		"pin = int(dict(password='" + hex[2:10] + "')['pin'])": "pin = int(dict(password='11111111')['pin'])",
	} {
		m := New(Identity{Users: []string{"account7"}})
		outline := read(t, code)
		m.LearnCode(outline)
		if got := m.Code(outline); got != want {
			t.Errorf("%q became %q, want %q", code, got, want)
		}
	}
}

func TestCodeThatDidNotParseIsMaskedThroughout(t *testing.T) {
	token := "ghp_" + fake(base62, 36)
	for _, form := range []string{"login('§", "x = 'it's § and it's'", `"""§`, "§ = (", "def f(:\n  # §", "\x00'§'"} {
		code := strings.ReplaceAll(form, "§", token+" account7")
		for _, outline := range []pysource.Outline{read(t, code), {Code: code}} {
			m := New(Identity{Users: []string{"account7"}})
			m.LearnCode(outline)
			want := strings.ReplaceAll(form, "§", m.Placeholder(token)+" user")
			if got := m.Code(outline); got != want {
				t.Errorf("%q became %q, want %q", code, got, want)
			}
		}
	}
}

func TestPrivateKeyKeepsItsLines(t *testing.T) {
	for _, lineBreak := range []string{"\n", "\r\n", `\n`} {
		code := `key = """` + pemKey(lineBreak) + `"""`
		got := New(Identity{}).Code(read(t, code))
		if strings.Contains(got, fake(base62, 64)[:8]) || strings.Count(got, lineBreak) != 9 || !strings.HasSuffix(got, `"""`) {
			t.Errorf("with %q between lines, got %s", lineBreak, got)
		}
	}
}
