package capture

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// userCode is the cells and the local modules that they lead to.
type userCode struct {
	session *journal.Session
	process schemas.JournalProcess
	// libraries are the folders that hold installed packages, and compiled the editable installs
	// that have native code, which no bundle can stand in for.
	libraries, compiled []string

	// sources maps each local module's file to its text.
	sources map[string]string
	// roots maps each local top-level module to the folder that it is imported from.
	roots   map[string]string
	words   map[string]bool
	imports map[string]bool
	// strings are the code's literals, and the words of its magics.
	strings []string
}

var scriptPath = regexp.MustCompile(`(?m)^script = os\.path\.abspath\((".*"|'.*')\)$`)

// findUserCode follows the cells to the local modules that they loaded, and to those that they
// would have: a run that gets past the failure needs these too.
func findUserCode(session *journal.Session, cell int, dists map[string]*site.Dist) *userCode {
	u := &userCode{
		session: session, process: session.Process(cell), libraries: []string{session.Stdlib},
		sources: map[string]string{}, roots: map[string]string{}, words: map[string]bool{}, imports: map[string]bool{},
	}
	for _, dist := range dists {
		if dir := dist.SourceDir(); dir != "" && u.loadedNativeCode(dir) {
			u.compiled = append(u.compiled, dir)
		} else if _, inSite := site.Relative(dist.Dir); dir == "" && !inSite { // pip install --target
			for _, module := range dist.Modules {
				top, _, _ := strings.Cut(module, ".")
				u.libraries = append(u.libraries, filepath.Join(dist.Dir, top), filepath.Join(dist.Dir, top+".py"))
			}
		}
	}
	for _, each := range session.Cells[:cell] {
		u.read(each.Code, "")
		if parts := scriptPath.FindStringSubmatch(each.Code); parts != nil {
			if script, err := strconv.Unquote(`"` + parts[1][1:len(parts[1])-1] + `"`); err == nil {
				u.process.Path = slices.Insert(u.process.Path, 0, filepath.Dir(session.Absolute(script)))
				u.add(session.Absolute(script), "")
			}
		}
	}
	for found := -1; found != len(u.sources); {
		found = len(u.sources)
		u.addLoaded()
		for _, name := range slices.Sorted(maps.Keys(u.imports)) {
			u.addImport(name)
		}
		for _, literal := range u.strings {
			if strings.HasSuffix(literal, ".py") { // %run, exec or a subprocess
				u.add(session.Absolute(literal), "")
			}
		}
	}
	return u
}

func (u *userCode) loadedNativeCode(dir string) bool {
	for _, file := range u.process.Modules {
		_, inSite := site.Relative(file) // an environment may be inside the project's folder
		if _, inside := dirs.Within(dir, file); inside && !inSite && filepath.Ext(file) != ".py" && !under(u.libraries, file) {
			return true
		}
	}
	return false
}

func under(folders []string, file string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		_, inside := dirs.Within(folder, file)
		return inside
	})
}

func (u *userCode) isLibrary(file string) bool {
	_, inSite := site.Relative(file)
	return inSite || under(u.libraries, file) || under(u.compiled, file)
}

func (u *userCode) addLoaded() {
	// Frameworks generate modules in temporary and cache folders, so the rest must be named by the code.
	ownFolder := filepath.Dir(u.session.WorkDir) != u.session.WorkDir && u.session.WorkDir != os.TempDir()
	for name, file := range u.process.Modules {
		top, _, _ := strings.Cut(name, ".")
		if top == "reprobox" || strings.HasPrefix(top, "__") || filepath.Ext(file) != ".py" || u.isLibrary(file) {
			continue
		}
		if rel, inside := dirs.Within(u.session.WorkDir, file); u.words[top] || inside && ownFolder && !strings.Contains("/"+rel, "/.") {
			u.add(file, name)
		}
	}
}

// addImport adds the files of an import, parents first, if Python would find them among local ones.
func (u *userCode) addImport(name string) {
	parts := strings.Split(name, ".")
	search := u.process.Path
	if root, ok := u.roots[parts[0]]; ok {
		search = []string{root}
	} else if _, loaded := u.process.Modules[parts[0]]; loaded || parts[0] == "reprobox" {
		return
	}
	for _, root := range search {
		found := false
		for depth := 1; depth <= len(parts) && !u.isLibrary(root); depth++ {
			base := filepath.Join(root, filepath.Join(parts[:depth]...))
			module := strings.Join(parts[:depth], ".")
			found = u.add(filepath.Join(base, "__init__.py"), module) || u.add(base+".py", module) || found
		}
		if found {
			return
		}
	}
}

// add takes a file in, as the named module or as a script, and reports whether it is local.
func (u *userCode) add(file, module string) bool {
	if _, ok := u.sources[file]; !ok {
		if u.isLibrary(file) || !isFile(file) {
			return false
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return false
		}
		u.sources[file] = string(data)
		parent := module
		if filepath.Base(file) != "__init__.py" {
			parent = module[:max(0, strings.LastIndexByte(module, '.'))]
		}
		u.read(string(data), parent)
	}
	stem := strings.TrimSuffix(strings.TrimSuffix(file, ".py"), string(filepath.Separator)+"__init__")
	if root, ok := strings.CutSuffix(stem, string(filepath.Separator)+filepath.Join(strings.Split(module, ".")...)); ok && module != "" {
		top, _, _ := strings.Cut(module, ".")
		u.roots[top] = filepath.Clean(root + string(filepath.Separator))
	}
	return true
}

var runModule = regexp.MustCompile(`run_module\(["']([\w.]+)["']`)

// read notes what a piece of code names. parent is the package that its relative imports start from.
func (u *userCode) read(code, parent string) {
	for _, word := range pysource.Words(code) {
		u.words[word] = true
	}
	for _, literal := range pysource.Strings(code) {
		u.strings = append(u.strings, literal)
		if words := strings.Fields(literal); len(words) > 1 && strings.Contains(code, "get_ipython()") {
			u.strings = append(u.strings, words...)
		}
	}
	for _, parts := range runModule.FindAllStringSubmatch(code, -1) {
		u.imports[parts[1]+".__main__"] = true
	}
	for _, name := range pysource.Imports(code) {
		if rest := strings.TrimLeft(name, "."); rest != name {
			packages := strings.Split(parent, ".")
			kept := len(packages) - (len(name) - len(rest) - 1)
			if parent == "" || kept < 1 {
				continue
			}
			name = strings.TrimSuffix(strings.Join(packages[:kept], ".")+"."+rest, ".")
		}
		u.imports[name] = true
	}
}

// importPaths returns the folders that replay must put on sys.path, in their order there.
func (u *userCode) importPaths() []string {
	roots := slices.Compact(slices.Sorted(maps.Values(u.roots)))
	slices.SortStableFunc(roots, func(a, b string) int { return slices.Index(u.process.Path, a) - slices.Index(u.process.Path, b) })
	return roots
}
