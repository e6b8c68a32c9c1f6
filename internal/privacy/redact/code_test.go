package redact

import (
	"strings"
	"testing"
)

func TestPasswordsAreFoundByTheCodesStructure(t *testing.T) {
	// In each form, § is the password.
	forms := []string{
		`PASSWORD: str = "§"`, `pwd = '§'`, `DB_PASS = "§"`, `self.dbPassword = b"§"`, `user, passwd = "svc", "§"`, `cfg["db"]["password"] = "§"`,
		`x = os.getenv("DB_PASSWORD", "§")`, `password = os.environ.get("X") or "§"`, `def f(host, *, secret="§"): pass`, `def f(a, pw="§"): pass`,
		`get(url, auth=("svc", "§"))`, `HTTPBasicAuth("svc", "§")`, `ftp.login("svc", "§")`, `MySQLdb.connect("db", "svc", "§", "x")`,
		`reader.option("password", "§")`, `parser.add_argument("-p", "--password", default="§")`, `run(["train", "--db-pass", "§"])`,
		`if password == "§": pass`, `password = quote_plus("§")`, "password = (\n    '§'\n)", `password = """§"""`, `é = 1; pw = "§"`,
		`odbc = "SERVER=db;UID=svc;PWD=§;"`, `sql = "CREATE USER svc WITH PASSWORD '§'"`, `sql = "create user svc identified by '§'"`,
		`dsn = "host=db password=§ port=1"`, `url = "mysql+pymysql://svc:§@db/x"`, `system("mysql -u svc -p§ shop")`, `system("curl -u svc:§ $URL")`,
		`f"postgresql://bob:§@{host}/db"`, `dbpass = "§"`, `passwords = {"bob": "§"}`, `creds = ("bob", "§")`, `archive.setpassword(b"§")`,
		`run(["docker", "login", "-u", "bob", "-p", "§"])`, `system("unzip -P § a.zip")`, `system("echo § | sudo -S ls")`,
		`system("PGPASSWORD=§ psql")`, `system("train --password §")`, `get_ipython().run_cell_magic('time', '', 'pw = "§"')`,
		`log_param("db_password", "§")`, `mlflow.log_param(key="db_password", value="§")`, `env = {"name": "DB_PASSWORD", "value": "§"}`, `SecretStr("§")`,
		`AzureKeyCredential("§")`, `keyring.set_password("db", "svc", "§")`, `sql = "CREATE SECRET (TYPE s3, SECRET '§')"`, `assert "§" == read_password()`,
		`# my password is §`, `x = 1  # our db password was §, do not share`, `# The password for the test database is "§".`, `# password: §`,
		"def broken(:\n    db_pw = '§'",
	}
	for _, password := range []string{"sunflower", "Tr9/Walrus88", "w4l!", "D12345", "$unshine1", "correct horse battery"} {
		outlines := readAll(t, strings.Split(strings.ReplaceAll(strings.Join(forms, "\x00"), "§", password), "\x00")...)
		for i, form := range forms {
			if needsQuotes := strings.ContainsAny(password, " $"); needsQuotes && (!strings.ContainsAny(form[strings.Index(form, "§")-1:][:1], `"'`) || strings.Contains(form, "docker")) {
				continue
			}
			code := strings.ReplaceAll(form, "§", password)
			m, outline := New(Identity{}), outlines[i]
			m.LearnCode(outline)
			if masked, quoted := m.Code(outline), m.Text("Traceback:\n    "+code); strings.Contains(masked+quoted, password) {
				t.Errorf("%s became\n%s\n%s", code, masked, quoted)
			}
		}
	}
}

func TestAPasswordIsMaskedInEachOfItsEncodings(t *testing.T) {
	m := New(Identity{})
	m.LearnCode(read(t, `password = "it's p@ss/9"`))
	if got := m.Text(`'it\'s p@ss/9' it%27s+p%40ss%2F9`); strings.Contains(got, "ss") {
		t.Errorf("got %s", got)
	}
}

func TestATokenIsMaskedWhereverItAppears(t *testing.T) {
	for form, secret := range map[string]string{
		"token = §": "hf_" + fake(base62, 34), "login(§)": "ghp_" + fake(base62, 36), `f"{login("§")}"`: "hf_" + fake(base62, 35), "password = §": "Tr9Walrus88",
		`"db://" + user + ":§@" + host`: "Tr9Walrus88", `connect("scott/§@db")`: "Tr9Walrus88", "# password: §": "Tr9Walrus88", `login(key="§")`: fake(base62, 18),
	} {
		m, outline := New(Identity{}), read(t, strings.ReplaceAll(form, "§", secret))
		m.LearnCode(outline)
		if got, want := m.Code(outline), strings.ReplaceAll(form, "§", m.Placeholder(secret)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWhatIsNotSecretIsKept(t *testing.T) {
	code := `cache_key = "` + fake(hex, 16) + `"; tokenizer_sha = "` + fake(hex, 64) + `"
routes = ["/home/index.html", "/Users/list"]
u = {"spark": 1, "user": 2}; read(engine="spark")
password_col = "password_hash"; secret_name = "prod-db-2024"; pwd = "/srv/app"; first_pass = "warm"; grades = {"pass": "green"}
read_csv(dtype={"password": "string"}); credentials = "service.json"
pad_token = "extra_id_100_pad"; db_pw2 = get(); connect(password=db_pw2); url = "https://host:8080/a/b@2x.png"
rename({"password": "password_text"}); get(credentials="include"); sqlite3.connect("a.db", 5, "DEFERRED")
weights_key = "model.layers.0.self_attn.q_proj.weight"; key = "train_accuracy_top5_2024"; secret_word = "elephant"
print("--password PASSWORD is required", "the password is wrong")
df.select("password", "email"); join("secrets", "prod")  # the password is hashed
# my password is stored in the vault
# the password is 12 characters long, and the password was read from a file
# password: required
# if password is None:
`
	m, outline := New(Identity{Users: []string{"spark"}}), read(t, code)
	m.LearnCode(outline)
	if asCode, asText := m.Code(outline), m.Text(code); asCode != code || asText != code {
		t.Errorf("it became\n%s\n%s", asCode, asText)
	}
}
