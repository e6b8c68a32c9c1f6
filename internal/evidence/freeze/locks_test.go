package freeze

import "testing"

var locks = map[string]parseCase{
	"uv": {`version = 1
[[package]]
name = "demo"
version = "0.1"
source = { editable = "." }
dependencies = [
    { name = "kiln", version = "1.0", marker = "python_full_version < '3.10'" },
    { name = "kiln", version = "1.3", marker = "python_full_version >= '3.10'" },
    { name = "colorama", marker = "sys_platform == 'win32'" },
]
[package.dev-dependencies]
dev = [{ name = "idle" }]
[[package]]
name = "colorama"
version = "0.4.6"
[[package]]
name = "idle"
version = "1.0"
source = { registry = "https://example.org/simple" }
[[package]]
name = "kiln"
version = "1.0"
resolution-markers = ["python_full_version < '3.10'"]
[[package]]
name = "kiln"
version = "1.3"
resolution-markers = ["python_full_version == '3.10.*'", "python_full_version >= '3.11'"]
`, "idle==1.0 kiln==1.3", ""},
	"uv with extras that conflict": {`version = 1
[[package]]
name = "demo"
source = { virtual = "." }
[package.optional-dependencies]
old = [{ name = "kiln", version = "1.0" }]
new = [{ name = "kiln", version = "1.3", marker = "extra == 'extra-4-demo-new'" }]
[[package]]
name = "kiln"
version = "1.0"
[[package]]
name = "kiln"
version = "1.3"
`, "", `old:11: "kiln 1.3" disagrees with old:8: "kiln 1.0"`},
	"uv with a repository": {`version = 1
[[package]]
name = "idle"
version = "1.0"
[[package]]
name = "kiln"
version = "1.3"
source = { git = "https://example.org/kiln#0abc" }
`, "", `old:5: "kiln 1.3, from a repository or a folder"`},
	"Poetry 1": {`[[package]]
name = "kiln"
version = "1.0"
python-versions = ">=3.8"
[package.dependencies]
idle = [{version = ">=1", markers = "os_name == 'nt'"}]
[[package]]
name = "kiln"
version = "1.3"
python-versions = ">=3.9,<4.0"
[[package]]
name = "kiln"
version = "1.5"
python-versions = ">=3.13"
[metadata]
lock-version = "2.0"
`, "kiln==1.3", "the newest of 2 releases"},
	"Poetry 2": {`[[package]]
name = "kiln"
version = "1.3"
groups = ["main"]
markers = "python_version >= \"3.10\" and extra == \"hot\""
[package.source]
type = "legacy"
url = "https://example.org/simple"
[[package]]
name = "kiln"
version = "1.5"
groups = ["main", "dev"]
markers = {main = "os_name == \"nt\"", dev = "sys_platform == \"darwin\""}
[[package]]
name = "Idle"
version = "1.0"
groups = ["main", "dev"]
markers = {main = "os_name == \"nt\""}
`, "idle==1.0 kiln==1.3", ""},
	"pylock": {`lock-version = "1.0"
[[packages]]
name = "demo"
directory = { path = ".", editable = true }
[[packages]]
name = "idle"
marker = "'dev' in dependency_groups"
archive = { url = "https://example.org/idle-1.0.tar.gz" }
[[packages]]
name = "kiln"
version = "1.0"
marker = "sys_platform == 'win32'"
[[packages]]
name = "kiln"
version = "1.3"
marker = "sys_platform != 'win32'"
[[packages.wheels]]
upload-time = 2025-01-25T11:30:10Z
`, "idle==1.0 kiln==1.3", ""},
	"PDM, with an entry for an extra": {`[[package]]
name = "kiln"
version = "1.3"
dependencies = ["idle>=1"]
[[package]]
name = "kiln"
version = "1.3"
extras = ["hot"]
marker = "os_name == 'posix'"
`, "kiln==1.3", ""},
	"a merge conflict": {"[[package]]\nname = \"kiln\"\n<<<<<<< HEAD\n", "", `old:3: "<<<<<<< HEAD"`},
	"a wrong marker":   {"[[packages]]\nname = \"kiln\"\nversion = \"1.3\"\nmarker = \"os = 1\"\n", "", `old:1: "kiln 1.3": its marker cannot be read`},
	"broken JSON":      {"{\n\"default\": {,\n}", "", "old:2:"},
}

func TestLockFiles(t *testing.T) { check(t, locks) }
