package export

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/python"
)

// skippedMagics are those that the runner skips as harmless.
func skippedMagics() []string {
	return slices.Concat(python.Lists().CosmeticMagics, python.Lists().InstallerMagics)
}

func mayHaveMagics(code pysource.Outline) bool { return strings.Contains(code.Code, "get_ipython()") }

// withoutMagics returns code that needs IPython for as few of its magics as can be. Its lines keep their numbers.
func withoutMagics(code pysource.Outline) string {
	var out strings.Builder
	done := 0
	for _, magic := range code.Magics {
		plain, ok := plainPython(magic)
		if ok && magic.Start >= done && !strings.Contains(code.Text(magic.Span), "\n") {
			out.WriteString(code.Code[done:magic.Start] + plain)
			done = magic.End
		}
	}
	return out.String() + code.Code[done:]
}

// plainPython returns what does a magic's work in a script, and reports false if only IPython can.
func plainPython(magic pysource.Magic) (string, bool) {
	first := magic.Args[0]
	skipped := slices.Contains(skippedMagics(), first)
	if magic.Method == "system" || magic.Method == "getoutput" {
		skipped = python.Lists().InstallCommand.MatchString(first)
	}
	switch {
	case skipped && magic.Alone:
		return "pass", true
	case skipped && magic.Method == "getoutput":
		return "[]", true
	case skipped:
		return "None", true
	case magic.Method == "run_line_magic" && magic.Alone && len(magic.Args) == 2 && (first == "env" || first == "set_env"):
		return setVariable(magic.Args[1])
	}
	return "", false
}

// plainSetting matches the line of an %env that has nothing to expand or to escape.
var plainSetting = regexp.MustCompile(`^(\w+) ?[= ] ?([^'\\${}\pC]*)$`)

func setVariable(line string) (string, bool) {
	parts := plainSetting.FindStringSubmatch(line)
	if parts == nil {
		return "", false
	}
	return fmt.Sprintf("os.environ[%q] = '%s'", parts[1], parts[2]), true
}
