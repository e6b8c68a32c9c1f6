package redact

import (
	stdbase32 "encoding/base32"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

// maskAll masks each source with a masker of its own, as code and as a traceback quotes it.
func maskAll(t *testing.T, sources []string, visit func(i int, m *Masker, code, quoted string)) {
	t.Helper()
	for i, outline := range readAll(t, sources...) {
		m := New(Identity{})
		m.LearnCode(outline)
		visit(i, m, m.Code(outline), m.Text(outline.Code))
	}
}

func TestARandomStringIsMaskedWhereverItAppears(t *testing.T) {
	forms := []string{
		`cohere.Client("§")`, `Minio(host, user, "§")`, `Fernet(b"§")`, `h = {"Cookie": "sessionid=§; theme=dark"}`, `# old key: §`, `x = ["§"]`,
		`get("https://api.example/data?q=1&appid=§&units=si")`, `get(f"https://{host}/api/webhooks/1093/§/messages")`, `get("https://a.example/?next=%2Fcode%3D§")`,
		`get("https://github.com/login?code=§")`, `system("tool --upload §")`, `text = "first\n§\n"`, "def broken(:\n  f('§'",
		// These are near a word for a digest, but are not digests.
		`hmac.new(b"§", body, sha256).hexdigest()`, `hashlib.sha256(b"§")`, `digest = sign("§")`, `f(revision="main", app="§")`, `Client(1, api_hash="§")`,
		`x = {"commit": "main", "app": "§"}`, `commit = 1; app = "§"`, "def check_hash():\n    app = '§'", `hash_salt = "§"`, `compare_digest(given, "§")`, `run("git checkout main\ntool §")`,
	}
	random := rand.New(rand.NewPCG(3, 4))
	keys := []string{fake(hex, 32), fake(hex, 40), fake(base62[10:36], 25), fake(base62, 200), keyKinds["UUID"](random), keyKinds["Fernet"](random), fake(base62, 12) + "/" + fake(base62, 14) + "+" + fake(base62, 13)}
	var sources []string
	for _, form := range forms {
		for _, key := range keys {
			sources = append(sources, strings.ReplaceAll(form, "§", key))
		}
	}
	maskAll(t, sources, func(i int, m *Masker, code, quoted string) {
		key := keys[i%len(keys)]
		if want := strings.ReplaceAll(sources[i], key, m.Placeholder(key)); code != want || quoted != want {
			t.Errorf("%s became\n%s\n%s", sources[i], code, quoted)
		}
		if got, want := m.Data("runs/"+key+"/v2.csv")+m.Text(" in q7/"+key), "runs/§/v2.csv in q7/§"; got != strings.ReplaceAll(want, "§", m.Placeholder(key)) {
			t.Errorf("after %s, a path and a message became %s", sources[i], got)
		}
	})
}

func TestAKeyWithoutQuotesIsMasked(t *testing.T) {
	key := "k" + fake(base62, 30)
	maskAll(t, []string{"Pinecone(" + key + ")"}, func(_ int, m *Masker, code, _ string) {
		if code != "Pinecone("+m.Placeholder(key)+")" {
			t.Errorf("got %s", code)
		}
	})
}

func TestWhatOnlyLooksPrivateIsKept(t *testing.T) {
	values := strings.NewReplacer("MD5", fake(hex, 32), "COMMIT", fake(hex, 40), "DIGEST", fake(hex, 64), "BASE64", fake(base62, 76))
	sources := strings.Split(values.Replace(`load("org/model", revision="COMMIT")
PINNED = "COMMIT"; load("org/model", revision=PINNED)
WANT = "DIGEST"; assert hashlib.sha256(data).hexdigest() == WANT
assert "MD5" == h.hexdigest() and md5(path) == "MD5"
get_file("a.npz", origin, file_hash="DIGEST"); retrieve(url, known_hash="md5:MD5")
cached = "MD5"; assert h.hexdigest().startswith(cached)
assert hmac.compare_digest(h.hexdigest(), "DIGEST")
check_integrity(path, "MD5")
CHECKSUMS = {¶    "train": "MD5",¶    "test": "DIGEST",¶}
resources = [("train-images.gz", "MD5")]
system("pip install git+https://git.example/a/b.git@COMMIT x --hash=sha256:DIGEST")
system("git checkout COMMIT && echo DIGEST  a.zip | sha256sum -c")
get("https://huggingface.co/org/model/resolve/COMMIT/config.json")
get("https://raw.githubusercontent.com/org/repo/COMMIT/a.csv")  # fixed in commit COMMIT
open("hub/models--org--model/snapshots/COMMIT/config.json")
image = "registry.example/team/app@sha256:DIGEST"
install("https://files.example/packages/ab/cd/DIGEST/toy-1.0-py3-none-any.whl"); CDLL("MD5__mypyc.cpython-311-x86_64-linux-gnu.so")
node = "sequential/cu_dnngru/CudnnRNNV2"
message = "undefined symbol: _ZN2at4_ops10zeros_like4callERKNS_6TensorEN3c108optionalINS5_10ScalarTypeEEENS6_INS5_6LayoutEEE"
kernel = "sm80_xmma_gemm_f16f16_f16f32_f32_tn_n_tilesize128x128x32_stage4_warpsize2x2x1_tensor16x8x16"
names = ["distilbert-base-uncased-finetuned-sst-2-english", "TheBloke/Mixtral-8x7B-Instruct-v0.1-GPTQ", "laion/CLIP-ViT-bigG-14-laion2B-39B-b160k"]
names = ["XLMRobertaForSequenceClassification", "Wav2Vec2ConformerForCTC", "CUBLAS_STATUS_NOT_INITIALIZED", "sparsecategoricalcrossentropy"]
open("/mnt/data/imagenet/ILSVRC2012_img_train/n01440764/n01440764_10026.JPEG"); "events.out.tfevents.1700000000.node1.4242.0"
letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/", "qwertyuiopasdfghjklzxcvbnm", "0123456789abcdef0123456789abcdef"
sequences = "MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQAPILSRVGDG", "acgtagctagctaggatcgatcgtagctagcatcg", "00000000-0000-0000-0000-000000000000"
picture = ("iVBORw0KBASE64"¶    "BASE64x")
rng = default_rng(0xMD5); x = 4.41534164647933937950E-18; y = "0.526001519587677318785587544488e-1"
seed = 4111111111111111; manual_seed(4111111111111111); x = 3 * 4111111111111111; y = 0.4111111111111111
numbers = "4111111111111112 1700000000000004 2024-01-15 12:30:45 +0100 1.2.3 10.200.300.4000 256-512-1024 +1234567.891 978-3-16-148410-0"
shapes = "(4096, 4096, 1024, 1024) [4111 1111 1111 1111] +1980-02-29 01:02 GB83WEST12345698765432"
y = x@w.at; z = f"{x@self.fc}"  # as in q@k.T, x@layer.weight and a@b.to(device)
system("git clone git@github.com:a/b.git; ssh pat@login.example.org; scp a pat@host.example.org:/tmp"); "ssh://pat@host.example.org/x", "logo@2x.png", "toy@1.2.0"
@app.io¶def f(): pass`), "\n")
	for i := range sources {
		sources[i] = strings.ReplaceAll(sources[i], "¶", "\n")
	}
	maskAll(t, sources, func(i int, _ *Masker, code, quoted string) {
		if code != sources[i] || quoted != sources[i] {
			t.Errorf("%s became\n%s\n%s", sources[i], code, quoted)
		}
	})
}

func TestACommitIsKeptOnlyIfItIsKnown(t *testing.T) {
	known, other := fake(hex, 40), fake(hex, 41)[1:]
	m, outline := New(Identity{}), read(t, fmt.Sprintf("f(%q, %q)", known, other))
	m.LearnPublic([]string{known})
	m.LearnCode(outline)
	if got, want := m.Code(outline), fmt.Sprintf("f(%q, %q)", known, m.Placeholder(other)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := New(Identity{}).Text(other); got != other {
		t.Errorf("a bisection's commit became %s", got)
	}
}

func TestSettingsAreSearchedByFormToo(t *testing.T) {
	key, digest := fake(hex, 32), fake(hex, 64)
	text := "checksums:\n  train: " + digest + "\nworkspace: " + key + "\nowner: pat@example.org\n"
	m := New(Identity{})
	m.LearnSettings(text)
	want := "checksums:\n  train: " + digest + "\nworkspace: deadbeef000000000000000000000001\nowner: masked1@example.com\n"
	if got := m.Settings(text); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAnIncludedFileKeepsItsIDs(t *testing.T) {
	id, other, key, named := fake(hex, 32), fake(hex, 33), fake(base62, 30), fake(base62, 31)
	rows := id + ",pat@example.org,4111111111111111\n" + other + ",kim@example.org,\n"
	m, outline := New(Identity{}), read(t, fmt.Sprintf("f(%q, 'pat@example.org', %q, %q)", id, key, named))
	m.LearnCode(outline)
	if err := m.LearnIncluded(strings.NewReader(rows + `api_key = "` + named + `"`)); err != nil {
		t.Fatal(err)
	}
	if got, want := m.Code(outline), fmt.Sprintf("f(%q, 'pat@example.org', %q, %q)", id, m.Placeholder(key), m.Placeholder(named)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, err := m.Included(rows), m.Check("rows.csv", rows); got != rows || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAKeysPlaceholderStillDecodes(t *testing.T) {
	m, random := New(Identity{}), rand.New(rand.NewPCG(5, 6))
	for range 20 {
		fernet, err := base64.URLEncoding.DecodeString(m.Placeholder(keyKinds["Fernet"](random)))
		if len(fernet) != 32 || err != nil {
			t.Errorf("a Fernet key decodes to %d bytes, %v", len(fernet), err)
		}
		if _, err := stdbase32.StdEncoding.DecodeString(m.Placeholder(keyKinds["upper case"](random)[:24])); err != nil {
			t.Error(err)
		}
	}
	for kind, form := range map[string]string{"hex": `^[0-9a-f]+$`, "upper-case hex": `^[0-9A-F]+$`, "UUID": `^[0-9a-f]{8}-0000-4000-a000-\d{12}$`} {
		key := keyKinds[kind](random)
		if got := m.Placeholder(key); !regexp.MustCompile(form).MatchString(got) || len(got) != len(key) || !isPlaceholder(got) || isPlaceholder(key) {
			t.Errorf("%s became %s", key, got)
		}
	}
}

func TestPersonalIdentifiersKeepTheirForm(t *testing.T) {
	for what, values := range map[string][]string{
		cardNumber:     {"4111 1111 1111 1111", "5500-0000-0000-0004", "4242424242424242", "3782 822463 10005", "6011111111111117", "2223003122003222"},
		socialSecurity: {"219-09-9999"},
		bankAccount:    {"DE89 3704 0044 0532 0130 00", "GB82WEST12345698765432", "NO9386011117947", "FR14 2004 1010 0505 0001 3M02 606"},
		emailAddress:   {"pat.sample+ml@mail.example.org", "Pat_Sample@hospital.example.co.uk", "zoë.sample@uni-example.de"},
		phoneNumber:    {"+44 20 7946 0958", "+14155550132", "(415) 555-0132", "415-555-0132", "415.555.0132", "+1 (415) 555-0132", "+33.1.23.45.67.89"},
	} {
		for _, value := range values {
			m := New(Identity{})
			other, _ := strings.CutSuffix(strings.TrimPrefix(m.Text(`see\n`+value+"."), `see\n`), ".")
			if got := m.Masked(); len(got) != 1 || got[0] != (schemas.Masked{What: what, Count: 1}) || len(other) != len(value) || !isPlaceholder(other) {
				t.Errorf("%s became %s, counted as %v", value, other, got)
				continue
			}
			if again := New(Identity{}).Text(other); again != other {
				t.Errorf("%s was masked again, as %s", other, again)
			}
			isValid := what != cardNumber && what != bankAccount || kindOfNumber(other, 0, len(other)) == what || ibanAt(other, 0).end == len(other)
			if !isValid || what != emailAddress && inLayoutOf(value, strings.Repeat("0", 40)) != inLayoutOf(other, strings.Repeat("0", 40)) {
				t.Errorf("%s became %s, which has another form or a wrong checksum", value, other)
			}
		}
	}
}

func TestNumbersAreMaskedInCode(t *testing.T) {
	sources := []string{"charge(4242424242424242)", `ssn = "219099999"`, "pay('4111 1111 1111 1111 12/29 123')"}
	want := []string{"charge(4242777777770010)", `ssn = "777777001"`, "pay('4111 7777 7777 0018 12/29 123')"}
	maskAll(t, sources, func(i int, _ *Masker, code, _ string) {
		if code != want[i] {
			t.Errorf("%s became %s", sources[i], code)
		}
	})
}

func BenchmarkMasking(b *testing.B) {
	random := rand.New(rand.NewPCG(7, 8))
	var log, rows strings.Builder
	for step := 0; log.Len() < 1<<20; step++ {
		fmt.Fprintf(&log, "2024-05-01 12:30:45,123 INFO /opt/app/training/loop.py step %d loss=%v at %d\n", step, random.Float64(), random.Int64())
		fmt.Fprintf(&rows, "%s,person%d@example.org,%v\n", keyKinds["UUID"](random), step, random.Float64())
	}
	run := func(name, text string, mask func(m *Masker, text string)) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				m := New(Identity{})
				m.Learn(fake(base62, 30))
				mask(m, text)
			}
		})
	}
	asLog := func(m *Masker, text string) {
		m.Learn(text)
		m.Text(text)
	}
	run("log", log.String(), asLog)
	run("log of ids", rows.String(), asLog)
	run("included file", rows.String(), func(m *Masker, text string) { m.Included(text) })
	run("search of an included file", rows.String(), func(m *Masker, text string) { _ = m.LearnIncluded(strings.NewReader(text)) })
	run("last pass", rows.String(), func(m *Masker, text string) { _ = m.Check("", text) })
}
