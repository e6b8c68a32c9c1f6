package pep508

import (
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

var linux311 = EnvironmentOf(schemas.Python{Version: "3.11.4", Implementation: "cpython", Machine: "x86_64"}, "linux")

func TestEvaluate(t *testing.T) {
	for _, c := range []struct {
		marker, extra string
		want          Truth
	}{
		{`python_version < "3.11"`, "", False},
		{`python_version == "3.11"`, "", True},
		{`python_version > "3.9"`, "", True}, // as text, 3.11 would come first
		{`"3.9" < python_version`, "", True},
		{`python_version ~= "3.8"`, "", True},
		{`python_version == "3.*"`, "", True},
		{`python_full_version <= "3.11.0a6"`, "", False},
		{`implementation_version >= "3.11.4"`, "", True},
		{`python_version in "3.10 3.11"`, "", True},
		{`'linux' not  in sys_platform`, "", False},
		{`platform_system=="Linux"and platform_machine=="x86_64"`, "", True},
		{`os.name == "posix" and python_implementation != "PyPy"`, "", True},
		{`os_name == "posix" or os_name == "nt" and sys_platform == "win32"`, "", True},
		{`(os_name == "posix" or os_name == "nt") and sys_platform == "win32"`, "", False},

		{`extra == "test"`, "", False},
		{`extra == "test"`, "docs", False},
		{`extra == "And_CUDA"`, "and-cuda", True},
		{`"gpu" == extra and sys_platform == "linux"`, "gpu", True},
		{`extra == "all" or python_version >= "3"`, "", True},
		{`platform_machine != "extra"`, "", True},

		{`platform_release >= "20"`, "", Unknown},
		{`platform_release >= "20" and sys_platform == "darwin"`, "", False},
		{`platform_release >= "20" or sys_platform == "linux"`, "", True},
		{`python_version >= "3.6.*"`, "", Unknown},
		{`"gpu" in extras`, "", Unknown},
		{`sys_platform < "win32"`, "", Unknown},
		{`python_version >= 3.8`, "", Unknown},
		{`extra == test`, "", False},
		{`extra == test`, "docs", False},
		{`extra == test`, "test", Unknown},
	} {
		requirement, _ := Read("a; " + c.marker)
		if got := requirement.Marker.Evaluate(linux311, c.extra); got != c.want {
			t.Errorf("%s, with the extra %q: got %d, want %d", c.marker, c.extra, got, c.want)
		}
	}
}

func TestEnvironmentOf(t *testing.T) {
	for _, c := range []struct {
		python         schemas.Python
		system, marker string
		want           Truth
	}{
		{schemas.Python{Machine: "AMD64"}, "windows", `os_name == "nt" and sys_platform == "win32" and platform_machine == "AMD64"`, True},
		{schemas.Python{Machine: "arm64"}, "darwin", `platform_system == "Darwin" and platform_machine == "arm64"`, True},
		{schemas.Python{Implementation: "pypy"}, "linux", `platform_python_implementation == "PyPy"`, True},
		{schemas.Python{Implementation: "pypy", Version: "3.10.1"}, "linux", `implementation_version < "7"`, Unknown},
		{schemas.Python{}, "plan9", `python_version < "3" or sys_platform == "linux"`, Unknown},
	} {
		requirement, err := Read("a; " + c.marker)
		if got := requirement.Marker.Evaluate(EnvironmentOf(c.python, c.system), ""); err != nil || got != c.want {
			t.Errorf("%s on %s: got %d and %v, want %d", c.marker, c.system, got, err, c.want)
		}
	}
}
