package capture

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// userCode holds the cells, and the local modules, scripts and configuration files that they use.
type userCode struct {
	session  *journal.Session
	process  schemas.JournalProcess
	children []*journal.Child
	reads    *reads
	others   otherTests
	outlines *outlines
	// libraries are the folders that hold installed packages.
	libraries []string
	// compiled are the folders of editable installs with native code, which a bundle cannot include.
	compiled []string

	// sources maps each local module's file to its text.
	sources map[string]string
	// parents maps each local module's file to its package, if known.
	parents map[string]string
	// project holds the scripts, configuration files and package resources.
	// blank holds the files that a script sources but that a bundle must not contain.
	project map[string]projectFile
	blank   map[string]bool
	// metadata maps the files of the bundled packages' dist-info folders, which need not exist here, to their texts.
	metadata map[string]string
	// packageData are the files and folders inside local packages that the code uses, but that are not bundled.
	packageData []string
	// atFailure are the files that the failing statement names.
	atFailure []string
	// outputFolders are the folders that a script writes into without creating them.
	outputFolders []string
	// roots maps each local top-level module to the folder that it is imported from.
	roots   map[string]string
	words   map[string]bool
	imports map[string]bool
	// strings are the code's literals, and the words of its magics.
	strings []string
	// unread is the code whose imports and strings have not been collected yet.
	unread []codeUnit
}

// codeUnit is the code of a cell or a module, and the package that its relative imports start from.
type codeUnit struct{ code, parent string }

// findUserCode finds the local modules that the cells loaded, and also the modules that they would have
// loaded later: a run that gets past the failure needs those too.
func findUserCode(ctx context.Context, session *journal.Session, found journal.Innermost, dists map[string]*site.Dist, others otherTests) *userCode {
	cell := found.Cell
	u := &userCode{
		session: session, process: session.Process(cell), outlines: newOutlines(session), libraries: []string{session.Stdlib},
		sources: map[string]string{}, roots: map[string]string{}, words: map[string]bool{}, imports: map[string]bool{},
		children: session.ChildrenUntil(cell), reads: findReads(session, cell, others), others: others,
		project: map[string]projectFile{}, blank: map[string]bool{}, parents: map[string]string{},
		metadata: map[string]string{}, atFailure: filesAtFailure(session, found),
	}
	u.findLibraries(dists)
	for _, each := range session.Cells[:cell] {
		u.enqueue(codeUnit{code: each.Code})
	}
	if main := session.Main; main != nil && main.Script != "" {
		u.addScript(session.Absolute(main.Script))
	} else if main != nil {
		u.imports[main.Module+".__main__"] = true
	}
	u.addChildren()
	u.addTestFiles(cell)
	u.follow(ctx)
	// Older journals of a `with` block have no Main. There, a source name shows that the block was in a script or a module.
	if session.Main == nil && session.Source.Kind == schemas.SourceBlock && session.Source.Name != "" {
		u.add(u.process.Modules["__main__"], "")
		u.follow(ctx)
	}
	for found := -1; found != len(u.project); {
		found = len(u.project)
		u.addScripts()
		u.addConfigs()
		u.addMetadata(dists)
		u.addNamed()
		u.follow(ctx)
	}
	u.addResources()
	u.follow(ctx)
	u.noteNumbers()
	return u
}

// addChildren records the paths on the command lines of child processes, and adds the local files that any process ran.
func (u *userCode) addChildren() {
	for _, child := range u.children {
		for _, word := range child.Command() {
			for _, name := range resolveWord(beforePath.ReplaceAllString(word, ""), []string{child.WorkDir}) {
				if slices.Contains(u.reads.ran, name) {
					u.add(name, "")
				} else if u.others.own == "" && !under([]string{child.Prefix, child.Executable}, name) {
					u.strings = append(u.strings, name)
				}
			}
		}
	}
	for _, file := range u.reads.ran {
		if filepath.Ext(file) == ".py" && u.inProject(file) || filepath.Base(file) == conftest {
			u.add(file, "")
		}
	}
}

func (u *userCode) findLibraries(dists map[string]*site.Dist) {
	environments := []*journal.Session{u.session}
	for _, child := range u.children {
		environments = append(environments, child.Session)
	}
	for _, each := range environments {
		if each.Prefix == "" {
			continue
		}
		u.libraries = append(u.libraries, each.Stdlib)
		if each.Prefix != u.session.WorkDir { // otherwise bin may hold the project's own scripts too
			u.libraries = append(u.libraries, filepath.Join(each.Prefix, "bin"))
		}
	}
	u.libraries = slices.Compact(slices.Sorted(slices.Values(u.libraries)))
	for _, dist := range dists {
		dir := dist.SourceDir()
		_, inSite := site.Relative(dist.Dir)
		switch {
		case dir != "" && u.loadedNativeCode(dir):
			u.compiled = append(u.compiled, dir)
		case dir == "" && !inSite: // pip install --target
			for _, module := range dist.Modules {
				top, _, _ := strings.Cut(module, ".")
				u.libraries = append(u.libraries, filepath.Join(dist.Dir, top), filepath.Join(dist.Dir, top+".py"))
			}
		}
	}
}

func (u *userCode) addScript(file string) {
	u.process.Path = slices.Insert(u.process.Path, 0, filepath.Dir(file))
	u.add(file, "")
}

// follow adds every module that the unread code imports or names. Each round starts one Python process.
// Loaded modules are found without it, so only modules that were never loaded cost an extra round.
func (u *userCode) follow(ctx context.Context) {
	for len(u.unread) > 0 {
		for found := -1; found != len(u.sources); {
			found = len(u.sources)
			u.addLoaded()
		}
		u.readUnread(ctx)
		u.addNamed()
	}
}

// addNamed adds the modules that the code imports, and the Python files that it names.
func (u *userCode) addNamed() {
	for _, name := range slices.Sorted(maps.Keys(u.imports)) {
		u.addImport(name)
	}
	folders := findWorkFolders(u)
	for _, literal := range u.strings {
		if file := fileOfTest(literal); strings.HasSuffix(file, ".py") { // %run, exec, a subprocess or pytest
			for _, path := range folders.resolve(file, literal) {
				u.add(path, "")
			}
		}
	}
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

var inMetadata = regexp.MustCompile(`\.(dist|egg)-info([/\\]|$)`)

func (u *userCode) isLibrary(file string) bool {
	_, inSite := site.Relative(file)
	return inSite || inMetadata.MatchString(file) || under(u.libraries, file) || under(u.compiled, file)
}

// inProject reports whether a file is inside the working folder and is not hidden. The root and the temporary folder are not projects.
func (u *userCode) inProject(file string) bool {
	ownFolder := filepath.Dir(u.session.WorkDir) != u.session.WorkDir && u.session.WorkDir != os.TempDir()
	rel, inside := dirs.Within(u.session.WorkDir, file)
	return inside && ownFolder && !strings.Contains("/"+rel, "/.")
}

func (u *userCode) addLoaded() {
	for name, file := range u.process.Modules {
		top, _, _ := strings.Cut(name, ".")
		if top == "reprobox" || strings.HasPrefix(top, "__") || filepath.Ext(file) != ".py" || u.isLibrary(file) {
			continue
		}
		// Frameworks generate modules in temporary and cache folders, so those outside the project must be named by the code.
		wanted := u.inProject(file) || u.words[top]
		if u.others.hasFile(file) {
			wanted = u.words[strings.TrimSuffix(filepath.Base(file), ".py")]
		}
		if wanted {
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
			for _, file := range []string{filepath.Join(base, "__init__.py"), base + ".py"} {
				u.add(file, module)
				if u.has(file) {
					found = true
					break
				}
			}
		}
		if found {
			return
		}
	}
}

// has reports whether a file is one of the local modules.
func (u *userCode) has(file string) bool {
	_, ok := u.sources[file]
	return ok
}

// add adds a file if it is local, as the named module or, if module is "", as a script.
func (u *userCode) add(file, module string) {
	isNew := !u.has(file)
	if isNew {
		if u.isLibrary(file) || !isFile(file) {
			return
		}
		data, err := os.ReadFile(u.reads.asRead(file))
		if err != nil {
			return
		}
		u.sources[file] = string(data)
	}
	parent := module
	if filepath.Base(file) != "__init__.py" {
		parent = module[:max(0, strings.LastIndexByte(module, '.'))]
	}
	// A file may be found by its path before its module name is known. Its relative imports need the name, so it is then read again.
	if isNew || parent != "" && u.parents[file] == "" {
		u.parents[file] = parent
		u.enqueue(codeUnit{code: u.sources[file], parent: parent})
	}
	stem := strings.TrimSuffix(strings.TrimSuffix(file, ".py"), string(filepath.Separator)+"__init__")
	if root, ok := strings.CutSuffix(stem, string(filepath.Separator)+filepath.Join(strings.Split(module, ".")...)); ok && module != "" {
		top, _, _ := strings.Cut(module, ".")
		u.roots[top] = filepath.Clean(root + string(filepath.Separator))
	}
}

// enqueue records the words in some code now, and leaves its imports and strings for the next round.
func (u *userCode) enqueue(p codeUnit) {
	u.noteWords(p.code)
	u.unread = append(u.unread, p)
}

func (u *userCode) noteWords(text string) {
	for _, word := range pysource.Words(text) {
		u.words[word] = true
	}
}

// readUnread collects the strings and imports of the unread code.
func (u *userCode) readUnread(ctx context.Context) {
	var sources []string
	for _, p := range u.unread {
		sources = append(sources, p.code)
	}
	u.outlines.read(ctx, sources)
	for _, p := range u.unread {
		outline := u.outlines.of(p.code)
		hasMagics := slices.Contains(outline.Names, "get_ipython")
		for _, span := range outline.Strings {
			literal := outline.Text(span)
			u.strings = append(u.strings, literal)
			if words := strings.Fields(literal); len(words) > 1 && hasMagics {
				u.strings = append(u.strings, words...)
			}
		}
		for _, name := range outline.Imports {
			if absolute, ok := resolveImport(name, p.parent); ok {
				u.imports[absolute] = true
			}
		}
	}
	u.unread = nil
}

// resolveImport makes a relative import absolute. It reports false for an import that goes above its top-level package.
func resolveImport(name, parent string) (string, bool) {
	rest := strings.TrimLeft(name, ".")
	if rest == name {
		return name, true
	}
	packages := strings.Split(parent, ".")
	levelsUp := len(name) - len(rest) - 1
	if parent == "" || levelsUp >= len(packages) {
		return "", false
	}
	return strings.TrimSuffix(strings.Join(packages[:len(packages)-levelsUp], ".")+"."+rest, "."), true
}

// importPaths returns the folders that replay must put on sys.path, in their order there.
func (u *userCode) importPaths() []string {
	roots := slices.Compact(slices.Sorted(maps.Values(u.roots)))
	slices.SortStableFunc(roots, func(a, b string) int { return slices.Index(u.process.Path, a) - slices.Index(u.process.Path, b) })
	return roots
}
