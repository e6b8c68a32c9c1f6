package export

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/python"
)

func mayHaveMagics(code pysource.Outline) bool { return strings.Contains(code.Code, "get_ipython()") }

// withoutMagics replaces as many magics as possible with plain Python. Line numbers do not change.
func (p *program) withoutMagics(code pysource.Outline) string {
	var out strings.Builder
	done := 0
	for _, magic := range code.Magics {
		plain, ok := plainPython(magic)
		needsKernel := p.Kernel && len(magic.Args) > 1 && python.Lists().NeedsKernel(magic.Args[0], magic.Args[1])
		if ok && !needsKernel && magic.Start >= done && !strings.Contains(code.Text(magic.Span), "\n") {
			if strings.HasPrefix(plain, "os.") {
				p.addImports("os")
			}
			out.WriteString(code.Code[done:magic.Start] + plain)
			done = magic.End
		}
	}
	return out.String() + code.Code[done:]
}

// plainPython returns the plain Python equivalent of a magic, or false if the magic must stay.
func plainPython(magic pysource.Magic) (string, bool) {
	first := magic.Args[0]
	skipped := !slices.Contains(python.Lists().RunMagics, first)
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
	case magic.TimedStatement() != "": // some releases of IPython swallow its exception
		return magic.TimedStatement(), true
	case magic.Method == "run_line_magic" && magic.Alone && len(magic.Args) == 2 && (first == "env" || first == "set_env"):
		return setVariable(magic.Args[1])
	case magic.Method == "run_cell_magic" && len(magic.Args) == 3 && slices.Contains([]string{"bash", "sh", "shell", "script"}, first):
		body := withoutInstalls(magic.Args[2])
		return fmt.Sprintf("get_ipython().run_cell_magic(%q, %q, %q)", first, magic.Args[1], body), body != magic.Args[2]
	}
	return "", false
}

// withoutInstalls replaces each install command in a shell script with a no-op.
func withoutInstalls(script string) string {
	lines := strings.Split(strings.ReplaceAll(script, "\\\n", " "), "\n")
	if !slices.ContainsFunc(lines, python.Lists().InstallCommand.MatchString) {
		return script
	}
	for i, line := range lines {
		if python.Lists().InstallCommand.MatchString(line) {
			lines[i] = ":"
		}
	}
	return strings.Join(lines, "\n")
}

var startsInstaller = regexp.MustCompile(`subprocess|os\.system|get_ipython\(\)|(?m:^\s*!)`)

// installGuard returns a call that skips installers at run time, if the remaining code may start one.
func (p *program) installGuard(code string) string {
	if !strings.Contains(code, "install") || !startsInstaller.MatchString(code) {
		return ""
	}
	return "repro." + p.call("skip_installs", strconv.Quote(python.Lists().InstallCommand.String())) + "\n"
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
