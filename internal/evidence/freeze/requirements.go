package freeze

import (
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
)

// This file reads the formats with one package per line: requirements files, and the tables of pip list and conda list.

var (
	comment = regexp.MustCompile(`(?:^|\s)#.*`)
	// framing matches the extra lines that come with a list copied from a terminal, a notebook or an issue.
	framing = regexp.MustCompile("^(?:" + strings.Join([]string{
		`(?:</?(?:details|pre|p)>|<summary>.*</summary>| )+$`,
		`.*\b(?:pip3?|conda|mamba|micromamba|uv|poetry)(?: env)? (?:freeze|list|export)\b`,
		`\[notice\]`, `(?i:warning|deprecation|note):`, `You should consider upgrading`, `Using Python \S+ environment`,
		`List of packages in`, `(?:Package|Name) Version\b`, `[-─ ]+$`, `@EXPLICIT$`,
	}, "|") + ")")
	option         = regexp.MustCompile(`^(--[\w-]+|-\w)[\s=]*(.*)`)
	trailingOption = regexp.MustCompile(`\s--(?:hash|config-settings|global-option|install-option)[\s=].*`)
	column         = regexp.MustCompile(`^(\w[\w.-]*)\s+v?(\d[\w.!+-]*)(?:\s+(.*))?$`)
	location       = regexp.MustCompile(`^(?:[\w+.-]+://|file:|[.~/\\]|\$\{|[A-Za-z]:[/\\]|[\w.-]+[/\\]\S*$|\S+\.(?:whl|zip|tar\.gz)$)`)
	eggName        = regexp.MustCompile(`[#&]egg=([\w.-]+)`)
	exactVersion   = regexp.MustCompile(`^===?v?([^,*]+)$`)
)

// installerOptions say where and how to install. They are ignored, because a good environment only provides versions.
var installerOptions = []string{
	"-i", "--index-url", "--extra-index-url", "--no-index", "-f", "--find-links", "--trusted-host", "--pre", "--no-binary", "--only-binary",
	"--prefer-binary", "--require-hashes", "--use-feature", "--all-releases", "--only-final",
}

func (p *parser) lines(file, text string, isConstraints bool) error {
	p.including = append(p.including, filepath.Clean(file))
	defer func() { p.including = p.including[:len(p.including)-1] }()
	var first error
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		at := position{file: p.Prefix + file, number: i + 1}
		for ; i < len(lines); i++ {
			line, continues := strings.CutSuffix(strings.TrimSpace(comment.ReplaceAllString(lines[i], "")), `\`)
			if at.text += line; !continues {
				break
			}
			if i+1 < len(lines) && strings.HasPrefix(strings.TrimSpace(lines[i+1]), "--") {
				at.text += " "
			}
		}
		// The later lines show whether the file is a list of packages at all.
		if err := p.line(file, at, isConstraints); first == nil {
			first = err
		}
	}
	return first
}

func (p *parser) line(file string, at position, isConstraint bool) error {
	at.text = strings.Join(strings.Fields(trailingOption.ReplaceAllString(at.text, "")), " ")
	if at.text == "" || framing.MatchString(at.text) {
		return nil
	}
	parts := option.FindStringSubmatch(at.text)
	if parts == nil {
		return p.requirement(at.text, at, isConstraint)
	}
	switch name, value := parts[1], strings.Trim(parts[2], `"'`); {
	case name == "-r" || name == "--requirement":
		return p.include(file, value, at, isConstraint)
	case name == "-c" || name == "--constraint":
		return p.include(file, value, at, true)
	case name == "-e" || name == "--editable":
		if strings.Contains(value, " @ ") {
			return p.requirement(value, at, isConstraint)
		}
		return p.location(value, at)
	case slices.Contains(installerOptions, name):
		return nil
	}
	return at.errorf("not a valid option in a requirements file")
}

func (p *parser) include(from, file string, at position, isConstraints bool) error {
	if strings.Contains(file, "://") {
		return hint.Add(at.errorf("reprobox does not download included files"), "save the file, and include it by its path")
	}
	if file = filepath.FromSlash(strings.ReplaceAll(file, `\`, "/")); !filepath.IsAbs(file) {
		file = filepath.Join(filepath.Dir(from), file)
	}
	if slices.Contains(p.including, file) {
		return at.errorf("%s includes itself", file)
	}
	text, err := p.Read(file)
	if err != nil {
		return at.errorf("%v", err)
	}
	p.Files = append(p.Files, file)
	return p.lines(file, plain(text), isConstraints)
}

func (p *parser) requirement(text string, at position, isConstraint bool) error {
	if location.MatchString(text) {
		return p.location(text, at)
	}
	if parts := column.FindStringSubmatch(text); parts != nil {
		// pip's third column is a folder or a build number, and conda's a build before its channel.
		if rest := parts[3]; strings.HasSuffix(rest, "pypi") || !strings.Contains(rest, " ") && !condaBuild.MatchString(rest) {
			p.add(entry{name: parts[1], version: parts[2], at: at})
		} else {
			p.addFromConda(entry{name: parts[1], version: parts[2], at: at})
		}
		return nil
	}
	r, err := pep508.Read(text)
	if err != nil {
		if p.condaSpec(strings.TrimPrefix(text, "- "), at) {
			return nil
		}
		if strings.Contains(text, "://") { // the parser quotes the rest of the line, which may start inside a password
			return at.errorf("not a valid requirement")
		}
		return at.errorf("not a valid requirement: %v", err)
	}
	if !p.applies(r.Marker) {
		return nil
	}
	e := entry{name: r.Name, at: at}
	if r.Specifier = strings.TrimSuffix(r.Specifier, ","); isConstraint {
		e.role = constraint
	}
	if parts := exactVersion.FindStringSubmatch(r.Specifier); parts != nil {
		e.version = parts[1]
	} else if name, version := releaseAt(r.URL); name == r.Name {
		e.version = version
	} else if e.specifier = r.Specifier; !r.Valid() {
		return at.errorf("%s is not a valid version range", r.Specifier)
	}
	p.add(e)
	return nil
}

// location reads a path or a URL that has no package name before it.
func (p *parser) location(text string, at position) error {
	address, marker, _ := strings.Cut(text, "; ")
	if applies, err := p.anyApplies(at, marker); !applies {
		return err
	}
	address = strings.TrimSpace(address)
	if parts := condaFile.FindStringSubmatch(address); parts != nil {
		p.addFromConda(entry{name: parts[1], version: parts[2], at: at})
		return nil
	}
	e := entry{at: at}
	if e.name, e.version = releaseAt(address); e.name != "" {
		p.add(e)
		return nil
	}
	if parts := eggName.FindStringSubmatch(address); parts != nil {
		e.name = parts[1]
	} else { // a repository or a folder mostly has its package's name
		base, _, _ := strings.Cut(fileAt(address), "@")
		base, _, _ = strings.Cut(base, "[")
		e.name = strings.TrimSuffix(base, ".git")
	}
	p.add(e)
	return nil
}

// releaseAt returns the package and the version in the file name of a wheel or source archive URL, if it is one.
func releaseAt(address string) (name, version string) {
	name, version, _ = pyindex.SplitFileName(fileAt(address))
	return name, version
}

func fileAt(address string) string {
	link, err := url.Parse(address)
	switch {
	case err == nil && link.Opaque == "":
		return path.Base(link.Path)
	case strings.Contains(address, "://"): // its last part may be a piece of a password
		return ""
	}
	return path.Base(strings.ReplaceAll(address, `\`, "/"))
}
