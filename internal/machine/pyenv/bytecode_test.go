package pyenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/reprobox/reprobox/internal/machine/sandbox"
)

const toy = "toy/__init__.py"

func compile(t *testing.T, env *Env) {
	t.Helper()
	mechanism, err := sandbox.Best()
	if err == nil {
		err = env.Compile(t.Context(), mechanism, func() []string { return []string{"import toy"} })
	}
	if err != nil {
		t.Error(err)
	}
}

// evaluate imports toy and prints an expression. It fails if the import has to compile any source.
func evaluate(t *testing.T, env *Env, expression string) string {
	t.Helper()
	script := "import sys, importlib.machinery as m; m.SourceFileLoader.source_to_code = None\n" +
		"sys.path.insert(0, sys.argv[1]); import toy; print(" + expression + ")"
	out, err := exec.Command(env.base.Executable, "-I", "-S", "-B", "-c", script, env.Site()).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func shareBytecode(a, b *Env, name string) bool {
	first, _ := os.Stat(a.bytecodeOf(name))
	second, _ := os.Stat(b.bytecodeOf(name))
	return os.SameFile(first, second)
}

func TestEnvironmentsShareTheBytecodeOfEqualFiles(t *testing.T) {
	m, python := newManager(t), somePython(t)
	release := func(version string) *Env {
		return newEnv(t, m, python, version, map[string]string{
			toy: "from .version import V\ndef fit(): pass", "toy/version.py": "V = " + version, "toy/lazy.py": "",
		})
	}
	one, two, three := release("1"), release("2"), release("3")
	var runs sync.WaitGroup
	for _, env := range []*Env{one, one, two, two} {
		runs.Go(func() {
			compile(t, env)
			if !hasContent(env.bytecodeOf(toy)) {
				t.Error("a run would start without bytecode")
			}
		})
	}
	runs.Wait()
	if !shareBytecode(one, two, toy) || shareBytecode(one, two, "toy/version.py") {
		t.Error("identical files, and only those, must share their bytecode")
	}
	if got, want := evaluate(t, two, "toy.V, toy.fit.__code__.co_filename"), "2 "+filepath.Join(two.Site(), toy); got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	one.Imported(one.Site(), map[string]string{"toy.lazy": filepath.Join(one.Site(), "toy/lazy.py")})
	compile(t, one)
	compile(t, three)
	if !shareBytecode(one, three, "toy/lazy.py") {
		t.Error("what a run imported has no bytecode for the next run, or in the next environment")
	}

	before := m.Usage().Bytes
	must(t, os.RemoveAll(filepath.Join(m.cache, "envs")))
	if stored := m.Usage().Bytes; stored == 0 || stored >= before {
		t.Errorf("the store counts for %d bytes of %d", stored, before)
	}
	_, err := m.Prune(new(uint64))
	must(t, err)
	if hasContent(one.store().bytecode()) {
		t.Error("the store was not pruned")
	}
}

func TestUntrustedBytecodeStaysInItsEnvironment(t *testing.T) {
	m, python := newManager(t), somePython(t)
	planted := newEnv(t, m, python, "planted", map[string]string{toy: "V = 'planted'"})
	compile(t, planted)
	bytecode, err := os.ReadFile(planted.bytecodeOf(toy))
	must(t, err)
	bytecode[4] = 1 // not to be checked against its source

	honest := map[string]string{toy: "V = 'honest'"}
	shipped := newEnv(t, m, python, "shipped", honest)
	writeFiles(t, "", map[string]string{shipped.bytecodeOf(toy): string(bytecode)})
	compile(t, shipped)
	written := newEnv(t, m, python, "written", honest)
	compile(t, written)
	must(t, os.Remove(written.bytecodeOf(toy)))
	writeFiles(t, "", map[string]string{written.bytecodeOf(toy): string(bytecode)})
	for _, env := range []*Env{shipped, written} {
		env.Imported(env.Site(), map[string]string{"toy": filepath.Join(env.Site(), toy)})
		compile(t, env)
		if evaluate(t, env, "toy.V") != "planted" {
			t.Fatal("the planted bytecode does not work, so this tests nothing")
		}
	}
	other := newEnv(t, m, python, "other", honest)
	compile(t, other)
	if got := evaluate(t, other, "toy.V"); got != "honest" {
		t.Errorf("another environment got %s bytecode", got)
	}
}

func TestTruncatedBytecodeDoesNotBreakLaterRuns(t *testing.T) {
	m, python, files := newManager(t), somePython(t), map[string]string{toy: "V = 1"}
	one, two, three := newEnv(t, m, python, "1", files), newEnv(t, m, python, "2", files), newEnv(t, m, python, "3", files)
	compile(t, one)
	must(t, os.Truncate(one.bytecodeOf(toy), 40))
	compile(t, two)
	evaluate(t, two, "toy.V")

	compile(t, three)
	must(t, os.Truncate(two.bytecodeOf(toy), 40))
	if two.DiscardBytecode() == nil || hasContent(three.bytecodeOf(toy)) {
		t.Fatal("an environment still links to the truncated file")
	}
	three.Imported(three.Site(), map[string]string{"toy": filepath.Join(three.Site(), toy)})
	compile(t, three)
	evaluate(t, three, "toy.V")
}
