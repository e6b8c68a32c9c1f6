package freeze

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
)

// This file reads the version reports that libraries print for their bug trackers.

var (
	// reportHeading starts the tables of pandas, xarray, scikit-learn, polars and similar libraries.
	reportHeading = regexp.MustCompile(`(?i)^-*\s*(?:INSTALLED VERSIONS|System(?::| info)|Python dep(?:endencie)?s:?|Version info|Optional dependencies)\s*-*$`)
	// reportFirstRow starts the reports that have no heading: JAX's, watermark's and Hugging Face's.
	reportFirstRow = regexp.MustCompile("^(?:jax(?:lib)?:\\s+\\d|Python implementation:|Last updated:|[-*] (?:`\\w+`|🤗 \\w+) version:)")
	// reportRow has a key and a value, as in "numpy : 2.0.1" and "- PyTorch version (GPU?): 2.1.0 (True)".
	reportRow = regexp.MustCompile("^(?:[-*] )?(?:🤗 )?`?([A-Za-z][\\w.-]*)`?(?: [Vv]ersion(?: \\(.*?\\))?)?(?:\\s*:\\s*|\\s\\s+)(.*)$")
	// otherRow is any other line that a report may have.
	otherRow = regexp.MustCompile(`^(?:$|-+$|[^:.]{1,60}:|.*\S\s\s+\S)`)
	// collectEnvRow is a line of torch's report. Its other lines are about the machine.
	collectEnvRow = regexp.MustCompile(`^(?:\[pip3?\] ([\w.-]+)(?:==| \()([^\s)]+)|\[(conda)\] ([\w.-]+)\s+(\d\S*)|(PyTorch|Python) version: (\d\S*))`)
	// frozenRow is a line of pip freeze, which people paste beside a report.
	frozenRow = regexp.MustCompile(`^([\w.-]+)==(\d\S*)$`)

	markup          = regexp.MustCompile(`</?(?:details|summary|pre|code|p|br)\b[^>]*>|^[>\s]+`)
	reportedVersion = regexp.MustCompile(`^v?(\d+\.[\w.!+-]+)(?:$|\s+[(|\[])`)
	notInstalled    = regexp.MustCompile(`(?i)^<?(?:None|not installed|not found)\b`)
	reportedPython  = regexp.MustCompile(`^\d+\.\d+(?:\.\d+)?`)
)

// notPackages are keys whose value looks like a version: system details, and standard library modules that have a __version__.
var notPackages = strings.Fields(`
	commit build os os-release release version machine processor platform kernel compiler runtime architecture lang locale lc-all
	macos windows ubuntu author hostname gcc clang cmake libc cuda cudnn nccl rocm hip cann musa supa driver
	libhdf5 libnetcdf geos gdal proj
	argparse cgi csv ctypes decimal distutils imaplib ipaddress json logging optparse re socketserver sqlite3 sys tarfile zlib`)

// ParseReport reads the version reports in a text, which may have prose and Markdown around them. It returns nil if there is none.
// name is what messages call the text.
func ParseReport(name, text string) *Listing {
	lines := strings.Split(plain(text), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(markup.ReplaceAllString(line, ""))
	}
	// `%watermark -iv` prints rows and nothing else.
	isAllRows := !slices.ContainsFunc(lines, func(line string) bool {
		parts := reportRow.FindStringSubmatch(line)
		return line != "" && !fenceLine.MatchString(line) && (parts == nil || !strings.HasPrefix(strings.TrimSpace(line[len(parts[1]):]), ":"))
	})
	l, inTable := &Listing{Name: name, IsPartial: true}, isAllRows
	for i, line := range lines {
		at := position{name, i + 1, line}
		if parts := collectEnvRow.FindStringSubmatch(line); parts != nil {
			l.collected(parts, at)
			inTable = inTable && parts[6] != "PyTorch"
			continue
		}
		inTable = isAllRows || reportHeading.MatchString(line) || reportFirstRow.MatchString(line) || inTable && !fenceLine.MatchString(line) && otherRow.MatchString(line)
		if parts := reportRow.FindStringSubmatch(line); inTable && parts != nil {
			l.reported(parts[1], parts[2], at)
		}
	}
	if !slices.ContainsFunc(l.entries, entry.hasVersions) {
		return nil
	}
	for i, line := range lines {
		if parts := frozenRow.FindStringSubmatch(line); parts != nil {
			l.add(entry{name: parts[1], version: parts[2], at: position{name, i + 1, line}})
		}
	}
	return l
}

// collected adds a match of collectEnvRow.
func (l *Listing) collected(parts []string, at position) {
	switch {
	case parts[1] != "":
		l.add(entry{name: parts[1], version: parts[2], at: at})
	case parts[3] != "":
		l.addFromConda(entry{name: parts[4], version: parts[5], at: at})
	default:
		l.reported(parts[6], parts[7], at)
	}
}

// reported adds a row of a report, if it is about a package.
func (l *Listing) reported(key, value string, at position) {
	name := pep508.Normalize(key)
	if slices.Contains(notPackages, name) {
		return
	}
	e := entry{name: frameworks.FromConda(frameworks.Distribution(name)), at: at}
	switch parts := reportedVersion.FindStringSubmatch(value); {
	case name == "python":
		if e.version = reportedPython.FindString(value); e.version == "" {
			return
		}
	case parts != nil && frameworks.ReportsSeries(name):
		e.specifier = "==" + parts[1] + ".*"
	case parts != nil:
		e.version = parts[1]
	case notInstalled.MatchString(value):
		e.role = absent
	case value != "unknown" && value != "installed":
		return
	}
	l.add(e)
}
