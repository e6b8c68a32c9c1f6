package redact

import (
	"slices"
	"strings"
)

// This file distinguishes an e-mail address from an ssh user@host, a file name and a matrix product.

var (
	// longDomains is a fixed list of top-level domains, because in x@layer.weight any word can follow the dot.
	longDomains = strings.Fields(`com org net edu gov mil int info biz pro dev app xyz tech cloud online site store shop email mail health care
		clinic bank law agency company digital group media science solutions systems studio university academy asia example test invalid`)
	// notCountries look like country codes, but end a file name, as in model@v2.py, or a transposed matrix.
	notCountries = strings.Fields("py so sh md gz js pb mT mH")
	// arrayOwners start the right side of a matrix product.
	arrayOwners   = strings.Fields("self np jnp torch tf")
	loginCommands = []string{"ssh ", "scp ", "sftp ", "rsync ", "ssh-copy-id ", `"ssh",`, "'ssh',"}
)

func emailAround(text string, at int) span {
	start := skipBack(text, at, func(c byte) bool { return isAlnum(c) || c >= 0x80 || strings.IndexByte("._+-", c) >= 0 })
	start = skip(text, afterEscape(text, start), func(c byte) bool { return strings.IndexByte("._+-", c) >= 0 })
	end := skip(text, at+1, func(c byte) bool { return isAlnum(c) || c == '.' || c == '-' })
	end = skipBack(text, end, func(c byte) bool { return c == '.' || c == '-' })
	next := byteAt(text, end)
	if start >= at || !isMailDomain(text[at+1:end]) || next == '(' || next == '_' {
		return span{}
	}
	isRemotePath := next == ':' && (isLetter(byteAt(text, end+1)) || strings.IndexByte("/~", byteAt(text, end+1)) >= 0)
	if isRemotePath || text[start:at] == "git" || precedesLogin(text[max(0, start-100):start]) {
		return span{}
	}
	return span{start: start, end: end, what: emailAddress}
}

func isMailDomain(domain string) bool {
	first, _, hasDot := strings.Cut(domain, ".")
	last := domain[1+strings.LastIndexByte(domain, '.'):]
	isCountry := len(last) == 2 && skip(last, 0, isLetter) == 2 && !slices.Contains(notCountries, last)
	return hasDot && first != "" && !slices.Contains(arrayOwners, first) && (isCountry || slices.Contains(longDomains, strings.ToLower(last)))
}

// precedesLogin reports whether a user@host would come next, in a URL or in a command such as ssh.
func precedesLogin(before string) bool {
	command := before[1+strings.LastIndexAny(before, "\n;|&"):]
	_, authority, inAddress := strings.Cut(command[1+strings.LastIndexAny(command, ` '"`):], "://")
	return inAddress && !strings.Contains(authority, "/") || slices.ContainsFunc(loginCommands, func(name string) bool { return strings.Contains(command, name) })
}
