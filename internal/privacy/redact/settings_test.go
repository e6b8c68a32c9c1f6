package redact

import (
	"strings"
	"testing"
)

func TestSettingsMasksValuesWithSecretNames(t *testing.T) {
	for _, text := range []string{
		"password: sunflower", "db: {user: ann, password: sunflower}", "password: sunflower in june # old", `api_key = "sunflower"`,
		"export HF_TOKEN=sunflower", "PASSWORD=sunflower python train.py", "train --db-password sunflower", "SECRET := sunflower", "token: 'sunflower'",
		"secret: |\n  sunflower\n  june\n", "db_password:\n  sunflower\n", "api_keys:\n- sunflower\n- june\n", "- name: DB_PASSWORD\n  value: sunflower",
		"secret: |\r  sunflower\r", "secret: |\r\n  sunflower\r\n", "[password]\r\ndb = sunflower\r\n",
		"pass: sunflower", "wandb_key: sunflower", "password = \"\"\"\nsunflower\n\"\"\"", `tokens = ["sunflower", "june"]`, "[password]\ndb = \"sunflower\"\n",
		"db_pass = sunflower", "password: ${oc.env:PW,sunflower}", "secret key = sunflower", `: ${API_SECRET:=sunflower}`, `TOKEN="${TOKEN:-sunflower}"`,
	} {
		if got := New(Identity{}).Settings(text); strings.Contains(got, "sunflower") || strings.Contains(got, "june") || len(got) != len(text) {
			t.Errorf("%q became %q", text, got)
		}
	}
	if got := New(Identity{}).Settings("PASSWORD=sunflower python train.py"); !strings.HasSuffix(got, " python train.py") {
		t.Errorf("the command became %q", got)
	}
}

func TestSettingsKeepsWhatIsNotSecret(t *testing.T) {
	for _, text := range []string{
		"eos_token: stop", "max_tokens: 100", "password: ${oc.env:DB_PASSWORD}", `TOKEN="$1"`, "password: null", "secret: ???", "token:\n  size: 3",
		"use_auth_token: true", "train --token --fast", "sort_key: length", "bypass: always", "special_tokens: [pad, unk]", "secrets:\n  count: 2\nname: sunflower",
	} {
		if got := New(Identity{}).Settings(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
