package frameworks

import (
	"slices"
	"strings"
	"time"
)

// This file has what is known of Python itself.

// Python is the name that the interpreter has among the packages.
const Python = "python"

// PythonRelease is one minor version.
type PythonRelease struct {
	Minor    string
	Released time.Time
	// Added and Removed are modules of the standard library.
	Added, Removed []string
}

func october(year, day int) time.Time {
	return time.Date(year, time.October, day, 0, 0, 0, 0, time.UTC)
}

// Pythons are the versions that reprobox supports, oldest first.
var Pythons = []PythonRelease{
	{Minor: "3.8", Released: october(2019, 14)},
	{Minor: "3.9", Released: october(2020, 5), Added: []string{"zoneinfo", "graphlib"}, Removed: []string{"dummy_threading", "_dummy_thread"}},
	{Minor: "3.10", Released: october(2021, 4), Removed: []string{"formatter", "parser", "symbol"}},
	{Minor: "3.11", Released: october(2022, 24), Added: []string{"tomllib"}, Removed: []string{"binhex"}},
	{Minor: "3.12", Released: october(2023, 2), Removed: []string{"imp", "distutils", "asynchat", "asyncore", "smtpd"}},
	{Minor: "3.13", Released: october(2024, 7), Removed: strings.Fields(
		"aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap msilib nis nntplib ossaudiodev pipes sndhdr spwd sunau telnetlib uu xdrlib")},
	{Minor: "3.14", Released: october(2025, 7), Added: []string{"annotationlib", "compression"}},
	{Minor: "3.15", Released: october(2026, 1), Removed: []string{"sre_compile", "sre_constants", "sre_parse"}},
}

// PythonWith returns the last minor version before a standard module was removed, or the version that added it.
// It returns "" for any other module.
func PythonWith(module string) string {
	top, _, _ := strings.Cut(module, ".")
	for i, release := range Pythons {
		switch {
		case slices.Contains(release.Added, top):
			return release.Minor
		case slices.Contains(release.Removed, top):
			return Pythons[i-1].Minor
		}
	}
	return ""
}
