package export

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// probeCode is the code that checks a symptom: before all cells, before the last cell, and after it. Any part may be empty.
type probeCode struct{ first, beforeLast, after string }

// probe returns code that raises an exception for a failed expectation or a warning, and prints any other measurement.
func (p *program) probe() probeCode {
	inBlock := p.Source.Kind == schemas.SourceBlock && p.Source.Name != ""
	switch {
	case p.Symptom == nil && inBlock:
		return probeCode{first: "repro." + p.call("provide_block", "None", "None", "0") + "\n"}
	case p.Failure.Kind == schemas.Hang && !p.inNotebook:
		p.addImports("faulthandler")
		return probeCode{first: fmt.Sprintf("faulthandler.dump_traceback_later(%g, exit=True)\n", max(1, p.Failure.HangSeconds))}
	case p.Symptom == nil:
		return probeCode{}
	}
	if p.style == Plain && !inBlock && p.Source.Kind != schemas.SourceCommand {
		if code, ok := p.plainProbe(); ok {
			return code
		}
	}
	start, finish := p.probeCalls()
	code := probeCode{first: fmt.Sprintf("repro.%s\nrepro.finish = lambda started, names: %s\n", p.call("fix_seeds"), finish)}
	names := "globals()"
	switch {
	case inBlock:
		code.first += "repro." + p.call("provide_block", "lambda: "+start, "repro.finish", strconv.Itoa(p.Symptom.Block)) + "\n"
		return code
	case p.Source.Kind == schemas.SourceCommand:
		code.first, names = code.first+"repro.names = repro."+p.call("script_globals", "globals()")+"\n", "repro.names()"
	}
	code.beforeLast, code.after = "repro.started = "+start+"\n", "repro.finish(repro.started, "+names+")\n"
	if p.Symptom.Kind == schemas.Warning { // Python shows a warning only once, so watch all cells
		code.first, code.beforeLast = code.first+code.beforeLast, ""
	}
	return code
}

// beforeValues matches the start of a warning, up to the first part that may differ between runs.
var beforeValues = regexp.MustCompile(`^[^\d\n"\\]{0,50}`)

// plainProbe returns false for a symptom that needs helpers.
func (p *program) plainProbe() (probeCode, bool) {
	switch p.Symptom.Kind {
	case schemas.Expectation:
		return probeCode{after: p.assertion() + "\n"}, true
	case schemas.Value:
		return probeCode{after: `print("measure:", ` + p.subject() + ")\n"}, true
	case schemas.Warning:
		const enough = 10
		start, _, _ := strings.Cut(beforeValues.FindString(p.Failure.Message), "zq")
		if p.Failure.Type != journal.LoggedWarning && len(start) >= enough {
			p.addImports("warnings")
			return probeCode{first: fmt.Sprintf("warnings.filterwarnings(\"error\", %s)\n", strconv.Quote(regexp.QuoteMeta(strings.TrimSpace(start))))}, true
		}
	case schemas.Time:
		// Timing on an accelerator needs a helper that waits for queued work.
		if !slices.ContainsFunc(p.Fingerprint.Frameworks, func(f schemas.Framework) bool { return len(f.Devices) > 1 || f.Name == "jax" }) {
			p.addImports("time")
			return probeCode{beforeLast: "started = time.perf_counter()\n", after: `print("measure:", time.perf_counter() - started, "seconds")` + "\n"}, true
		}
	}
	return probeCode{}, false
}

func (p *program) subject() string {
	subject := strings.TrimSpace(p.rewritePaths(p.Symptom.Subject))
	if strings.ContainsAny(subject, "\n#") {
		return "(" + subject + "\n)"
	}
	return subject
}

func (p *program) assertion() string { return "assert " + p.subject() }

// probeCalls returns one expression to evaluate before the code and one after it. The second sees the value of the first as `started`.
func (p *program) probeCalls() (start, finish string) {
	subject := strconv.Quote(p.Symptom.Subject)
	switch p.Symptom.Kind {
	case schemas.Expectation:
		return "None", "repro." + p.call("assert_expectation", subject, "names")
	case schemas.Warning:
		words := p.Symptom.Subject
		if !p.Symptom.IsSpecific() {
			first, _, _ := strings.Cut(strings.TrimSpace(p.Failure.Message), "\n")
			words = fmt.Sprintf("%.60s", first)
		}
		return "repro." + p.call("watch_errors"), "repro." + p.call("assert_not_printed", strconv.Quote(words), "started()")
	case schemas.Time:
		return "repro." + p.call("start_clock"), `print("\nmeasure:", started(), "seconds")`
	case schemas.Memory:
		return "repro." + p.call("start_memory_meter"), `print("\nmeasure:", started(), "bytes")`
	}
	return "None", `print("\nmeasure:", repro.` + p.call("describe_value", subject, "eval("+subject+", dict(names))") + ")"
}

// comparingTest returns the body of a test that compares the script's measurement here with its measurement on the reporter's packages.
func comparingTest(symptom *schemas.Symptom) string {
	const both = `    commands = [sys.executable, script], ["uv", "run", "--script", script]

    def measure(command):
        printed = subprocess.run(command, stdout=subprocess.PIPE, errors="replace", check=True).stdout
        return next(line[len("measure: ") :] for line in printed.splitlines() if line.startswith("measure: "))

`
	if symptom.Kind == schemas.Value {
		return both + `    here, reported = map(measure, commands)
    # This passes for any value except the reported one. Once you know the correct value, assert that instead.
    assert here != reported, f"the value is still the reported one: {here}"
`
	}
	return both + fmt.Sprintf(`    pairs = [[float(measure(command).split()[0]) for command in commands] for _ in range(6)]
    here, reported = map(min, zip(*pairs))
    assert reported > here * %g, f"measured {here:.3g} here, and {reported:.3g} with the reporter's packages"
`, 1+cmp.Or(symptom.Tolerance, 0.2))
}
