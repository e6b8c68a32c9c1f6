package issuetext

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pep723"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
)

// Environment is what a report states about the reporter's machine.
type Environment struct {
	// Listed maps packages to their versions, from a version report or a freeze.
	Listed map[string]string
	// Installs come from pip command lines and from a script's PEP 723 header. They never contain a URL or a path.
	Installs []pep508.Requirement
	// Ignored holds the other arguments, such as options, and anything that could not be parsed.
	Ignored []string
	// Python is a minor version, RequiresPython is the header's range, and System is a GOOS value. Each may be empty.
	Python, RequiresPython, System string
}

var (
	installLine = regexp.MustCompile("(?:^|[`$!%>#:;&(]|\\s-m|\\buv|\\bsudo|\\brun)\\s*pip3? install\\s+([^`#;&|\n]+)")
	// listedPackage is a line of pip freeze, pip list or conda list.
	listedPackage = regexp.MustCompile(`(?m)^([A-Za-z][\w.-]*)(?:==| {2,})(\d+\.[\w.+]+)(?: +\w\S*){0,2} *$`)
	pythonFolder  = regexp.MustCompile(`(?i)[/\\]python3\.?(\d{1,2})[/\\]`)
	minorVersion  = regexp.MustCompile(`^3\.\d{1,2}\b`)
	shellWord     = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
)

// systems are tried in order. Linux comes last, because an issue template may mention it whatever the reporter uses.
var systems = []struct {
	name  string
	words *regexp.Regexp
}{
	{"windows", regexp.MustCompile(`\b(Windows|win32|win_amd64)\b|\b[A-Z]:\\\w`)},
	{"darwin", regexp.MustCompile(`(?i)\b(mac ?os|darwin|os ?x|macbook)\b|/Users/\w`)},
	{"linux", regexp.MustCompile(`(?i)\b(linux|ubuntu|debian|fedora|centos|colab)\b`)},
}

// optionsWithoutValue are the pip options that take no argument.
var optionsWithoutValue = strings.Fields("-U -q -qq -qqq -v --upgrade --quiet --pre --user --no-deps --no-cache-dir --force-reinstall --system -qU -Uq")

func isInstallLine(line string) bool {
	at := installLine.FindStringIndex(line)
	return at != nil && !strings.ContainsAny(line[:at[0]], `"'(=#`) && line[at[0]] != '#'
}

func (r *Report) readEnvironment(blocks []block) {
	r.Listed = map[string]string{}
	for _, parts := range listedPackage.FindAllStringSubmatch(r.text, -1) {
		if name := frameworks.FromConda(pep508.Normalize(parts[1])); pep508.Pinnable(name, parts[2]) {
			r.Listed[name] = parts[2]
		}
	}
	if listing := freeze.ParseReport("the report", r.text); listing != nil {
		resolved, _ := listing.Resolve(freeze.Counterpart{}, nil) // a version report that leaves some releases unspecified is still useful
		for name, version := range resolved.Packages {
			r.Listed[name] = version
		}
		r.Python = listing.Python
	}
	r.readPython()
	for _, system := range systems {
		if r.System == "" && system.words.MatchString(r.text) {
			r.System = system.name
		}
	}
	for _, b := range blocks {
		r.readHeader(strings.Join(b.lines, "\n"))
		// An install command in a traceback is advice, and not what the reporter installed.
		for _, line := range withoutTracebacks(b.lines) {
			if parts := installLine.FindStringSubmatch(line); parts != nil && !b.isExpected && (b.isMarked || isInstallLine(line)) {
				r.readInstall(parts[1])
			}
		}
	}
}

func (r *Report) readPython() {
	candidates := slices.Concat([]string{r.Python, r.Listed[frameworks.Python]}, r.Mentions(frameworks.Python))
	if parts := pythonFolder.FindStringSubmatch(r.text); parts != nil {
		candidates = append(candidates, "3."+parts[1])
	}
	delete(r.Listed, frameworks.Python)
	r.Python = ""
	for _, version := range candidates {
		r.Python = cmp.Or(r.Python, minorVersion.FindString(version))
	}
}

func (r *Report) readHeader(code string) {
	header, err := pep723.Read(code)
	if err != nil {
		r.Ignored = append(r.Ignored, err.Error())
	}
	if header != nil {
		r.RequiresPython = header.RequiresPython
		for _, text := range header.Dependencies {
			r.addInstall(text)
		}
	}
}

func (r *Report) readInstall(arguments string) {
	words := shellWord.FindAllString(arguments, -1)
	for i := 0; i < len(words); i++ {
		switch word := strings.Trim(words[i], `"'`); {
		case slices.Contains(optionsWithoutValue, word) || word == `\`:
		case !strings.HasPrefix(word, "-"):
			r.addInstall(word)
		case strings.Contains(word, "=") || i+1 == len(words):
			r.Ignored = append(r.Ignored, word)
		default:
			i++
			r.Ignored = append(r.Ignored, word+" "+words[i])
		}
	}
}

var fileEnding = regexp.MustCompile(`\.(whl|zip|gz|txt)$`)

func (r *Report) addInstall(text string) {
	if requirement, ok := pep508.Parse(text); ok && requirement.Valid() && !fileEnding.MatchString(text) {
		r.Installs = append(r.Installs, requirement)
	} else {
		r.Ignored = append(r.Ignored, text)
	}
}

const versionPattern = `v?(\d+\.\d+(?:\.(?:\d+|x\b))*(?:\.?(?:a|b|rc|dev|post)\d*)*(?:\+[\w.]*\w)?)`

var (
	// bareVersion matches a version that a sentence gives without the package's name.
	bareVersion = regexp.MustCompile(`(?i)(?:\b(?:version|release|in|on|since|with|to|from|using) \W?|\bv)` + versionPattern)
	// saysItWorks matches words near a version which mean that it does not have the bug.
	saysItWorks = regexp.MustCompile(`(?i)\b(work(s|ed|ing)?|fine|ok|fixed|before|prior to|from|downgrad\w*|pass(es|ed))\b`)
	thenItWorks = regexp.MustCompile(`, (and )?(it|this|that) (works|worked|is fine|was fine)\b *(\.|$)`)
	saysItFails = regexp.MustCompile(`(?i)\b(not|fail\w*|broke\w*|but|since|to)\b|n't\b|[,;]`)
)

// Mentions returns the versions that the text gives for a package under any of its names, except those that it describes as working.
func (r *Report) Mentions(names ...string) []string {
	for i, name := range names {
		names[i] = strings.ReplaceAll(regexp.QuoteMeta(name), "-", "[-_ ]")
	}
	name := `(?:^|[^\w/\\.-])(?:` + strings.Join(names, "|") + `)`
	// A form puts the version below a heading, and a prompt prints it on the next line.
	below := `(?:\.__version__\)?| version\b(?: \([^)\n]*\))?)[\W\s]{1,20}?(?:Out\[\d+\]:\W*)?`
	beside := "[ *`'\":=|_-]{0,12}(?: \\()?(?:(?:version|ver|is)[ *`'\":=|.]+)*"
	return r.versionsAt(regexp.MustCompile(`(?im)` + name + `(?:` + below + `|` + beside + `)` + versionPattern + `|` + versionPattern + ` of` + name + `\b`))
}

// BareVersions returns the versions that the text gives without a package name, as in "it broke in 1.5.0". Some may be other numbers.
func (r *Report) BareVersions() []string { return r.versionsAt(bareVersion) }

func (r *Report) versionsAt(pattern *regexp.Regexp) []string {
	var versions []string
	for _, at := range pattern.FindAllStringSubmatchIndex(r.text, maxMentions) {
		version := strings.TrimSuffix(string(pattern.ExpandString(nil, "$1$2", r.text, at)), ".x")
		if !slices.Contains(versions, version) && !r.worksAt(at[0], at[1]) {
			versions = append(versions, version)
		}
	}
	return versions
}

const maxMentions = 50

// worksAt reports whether the clause around a part of the text says that the code works.
func (r *Report) worksAt(start, end int) bool {
	before := r.text[strings.LastIndexByte(r.text[:start+1], '\n')+1 : end]
	after, _, _ := strings.Cut(r.text[end:], "\n")
	before = before[strings.LastIndex(before, ". ")+1:]
	if at := saysItFails.FindAllStringIndex(before, -1); at != nil {
		before = before[at[len(at)-1][0]:]
	}
	after, _, _ = strings.Cut(thenItWorks.ReplaceAllString(after, " works"), ". ")
	if at := saysItFails.FindStringIndex(after); at != nil {
		after = after[:at[0]]
	}
	return saysItWorks.MatchString(before+after) && !strings.HasPrefix(before, "not") && !strings.HasPrefix(before, "n't")
}

// Count returns how often a word occurs in the text, ignoring case and package lists.
func (r *Report) Count(word string) int {
	return len(regexp.MustCompile(`(?i)\b`+regexp.QuoteMeta(word)+`\b`).FindAllStringIndex(tableRows.ReplaceAllString(r.text, ""), maxMentions))
}

var tableRows = regexp.MustCompile(`(?m)(?:^ *[\w.-]+(?: *: *|==| +)(?:\d+\.\S+|None)(?: +\w\S*){0,2} *\n){3,}`)
