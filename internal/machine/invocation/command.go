package invocation

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

var (
	pythonName = regexp.MustCompile(`^(python|pypy)[\d.]*t?(\.exe)?$`)
	assignment = regexp.MustCompile(`^\w+=`)
)

// OfCommand returns the invocation of Python, a console script or any other program. The command becomes one cell.
// request is a --python value, which may be empty.
func OfCommand(ctx context.Context, command []string, request string) (*Invocation, error) {
	var env []string
	for len(command) > 0 && (command[0] == "env" || assignment.MatchString(command[0])) {
		if command[0] != "env" {
			env = append(env, command[0])
		}
		command = command[1:]
	}
	if len(command) == 0 {
		return nil, errors.New("there is no command after --")
	}
	name := filepath.Base(command[0])
	if !pythonName.MatchString(name) {
		return consoleScript(ctx, command, env, request)
	}
	program, flags, err := pythonProgram(command[1:])
	if err != nil {
		return nil, err
	}
	python, err := findPython(ctx, cmp.Or(request, command[0]))
	if err != nil {
		return nil, err
	}
	program.Source.Name = CommandLine(name, command[1:])
	return &Invocation{Python: python, Dir: ".", Env: append(env, flags...), Program: program}, nil
}

// pythonProgram parses the interpreter's own arguments. It converts options to the equivalent
// environment variables, which a bundle records.
func pythonProgram(args []string) (program schemas.Program, env []string, err error) {
	var warnings []string
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && len(args[0]) > 1 {
		option, value := args[0][:2], args[0][2:]
		args = args[1:]
		if !slices.Contains([]string{"-m", "-c", "-W", "-X"}, option) {
			if value != "" { // -um pkg
				args = slices.Insert(slices.Clone(args), 0, "-"+value)
			}
		} else if value == "" && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		switch {
		case option == "-m" && value != "":
			return ModuleProgram(value, args), env, nil
		case option == "-c":
			return generated("", append([]string{"-c"}, args...), value), env, nil
		case option == "-W":
			warnings = append(warnings, value)
			env = append(env, "PYTHONWARNINGS="+strings.Join(warnings, ","))
		case option == "-O" && slices.Contains(env, "PYTHONOPTIMIZE=1"):
			env = append(env, "PYTHONOPTIMIZE=2")
		case optionVariables[option] != "":
			env = append(env, optionVariables[option])
		case optionVariables[option+value] != "":
			env = append(env, optionVariables[option+value])
		default:
			return program, nil, hint.Add(fmt.Errorf("reprobox does not support the Python option %s", option+value), "run the command without it")
		}
	}
	if len(args) == 0 {
		return program, nil, errors.New("python needs a script, -m MODULE or -c CODE")
	}
	if _, err := os.Stat(args[0]); err != nil {
		return program, nil, err
	}
	return scriptProgram(args[0], args), env, nil
}

// optionVariables maps Python's options to the equivalent environment variables.
var optionVariables = map[string]string{
	"-u": "PYTHONUNBUFFERED=1", "-B": "PYTHONDONTWRITEBYTECODE=1", "-s": "PYTHONNOUSERSITE=1", "-O": "PYTHONOPTIMIZE=1",
	"-Xdev": "PYTHONDEVMODE=1", "-Xutf8": "PYTHONUTF8=1", "-Xfaulthandler": "PYTHONFAULTHANDLER=1",
}

func scriptProgram(script string, argv []string) schemas.Program {
	program := generated("os, runpy", argv, fmt.Sprintf("script = os.path.abspath(%s)\n", strconv.Quote(script))+
		"sys.path[0] = os.path.dirname(script)\nrunpy.run_path(script, run_name=\"__main__\")")
	program.Main = &schemas.Main{Script: script}
	return program
}

// ModuleProgram returns the program for `python -m MODULE`.
func ModuleProgram(module string, args []string) schemas.Program {
	program := generated("runpy", append([]string{module}, args...),
		fmt.Sprintf("runpy.run_module(%s, run_name=\"__main__\", alter_sys=True)", strconv.Quote(module)))
	program.Main = &schemas.Main{Module: module}
	return program
}

const shellCellStart = "import subprocess\nsubprocess.run("

// shellProgram returns the program for a command that is not Python itself, but may start Python processes.
func shellProgram(command []string) schemas.Program {
	// Drop the folder: on the machine that replays, the tool is on PATH, not at the reporter's path.
	if name := filepath.Base(command[0]); slices.Contains(frameworks.EnvironmentManagers, name) {
		command = slices.Concat([]string{name}, command[1:])
	}
	return commandCell(shellCellStart + pythonList(command) + ", check=True)\n")
}

// IsShellCell reports whether a cell was generated for a command that is not Python itself.
func IsShellCell(code string) bool { return strings.HasPrefix(code, shellCellStart) }

// generated makes the cell for a command that runs inside the Python process.
func generated(imports string, argv []string, body string) schemas.Program {
	return commandCell(fmt.Sprintf("import %s\nsys.argv = %s\n%s\n", strings.TrimPrefix(imports+", sys", ", "), pythonList(argv), body))
}

// pythonList formats a Python list of strings. Go's quoted strings are also valid Python literals.
func pythonList(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = strconv.Quote(word)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func commandCell(code string) schemas.Program {
	return schemas.Program{Source: schemas.Source{Kind: schemas.SourceCommand}, Cells: []schemas.ProgramCell{{Source: code, Code: code}}}
}

func consoleScript(ctx context.Context, command, env []string, request string) (*Invocation, error) {
	path, err := exec.LookPath(command[0])
	if err != nil && filepath.Ext(command[0]) == ".py" {
		path = command[0]
		_, err = os.Stat(path)
	}
	if err != nil {
		return nil, err
	}
	name := strings.TrimSuffix(filepath.Base(path), ".exe")
	interpreter, isPython := Shebang(path)
	folder, _ := filepath.Abs(filepath.Dir(path))
	for _, beside := range []string{"python", filepath.Join("..", "python")} { // conda on Windows has Scripts\ below it
		if found, err := exec.LookPath(filepath.Join(folder, beside)); err == nil && interpreter == "" {
			interpreter = found
		}
	}
	python, err := findPython(ctx, cmp.Or(request, interpreter))
	if err != nil {
		return nil, err
	}
	program := scriptProgram(path, command)
	isPython = isPython || filepath.Ext(path) == ".py"
	for _, dist := range site.Read(python.Path) {
		if module, function, ok := strings.Cut(dist.Scripts()[name], ":"); ok {
			if top, _, _ := strings.Cut(module, "."); frameworks.RunsTests(top) { // its own entry point changes between releases
				module, function = "pytest", "main"
			}
			first, _, _ := strings.Cut(function, ".")
			body := fmt.Sprintf("del sys.path[0]\nfrom %s import %s\nsys.exit(%s())", module, first, function)
			program = generated("", append([]string{name}, command[1:]...), body)
			isPython = true
		}
	}
	if !isPython || slices.Contains(frameworks.EnvironmentManagers, name) {
		program = shellProgram(command)
	}
	program.Source.Name = CommandLine(name, command[1:])
	return &Invocation{Python: python, Dir: ".", Env: env, Program: program}, nil
}

// Shebang returns the Python that a script's first line names.
func Shebang(path string) (string, bool) {
	if rest, ok := strings.CutPrefix(FirstLine(path), "#!"); ok {
		for _, word := range strings.Fields(rest) {
			if IsPython(word) {
				return word, true
			}
		}
	}
	return "", false
}

// FirstLine returns a file's first line, or "".
func FirstLine(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _, _ := bufio.NewReader(file).ReadLine()
	return string(line)
}

// CommandLine formats a command for use as the name of a source.
func CommandLine(name string, args []string) string {
	for _, arg := range args {
		if arg == "" || strings.ContainsAny(arg, " \t\n\"'") {
			arg = strconv.Quote(arg)
		}
		name += " " + arg
	}
	return name
}
