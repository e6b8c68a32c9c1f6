package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/privacy/redact/randomness"
)

// This file decides from a random string's surroundings that it is not a secret.

// isPublic reports whether a random string is a digest, a commit or a part of a library's file name.
func isPublic(text string, s span) bool {
	value := text[s.start:s.end]
	before, after := text[max(0, s.start-4096):s.start], text[s.end:min(len(text), s.end+200)]
	inWord := before[1+strings.LastIndexAny(before, " \t\r\n'\"`(<"):]
	switch {
	case inLibraryName.MatchString(after), strings.HasSuffix(before, "/nix/store/"), digestPrefix.MatchString(inWord[max(0, len(inWord)-8):]):
		return true
	case !randomness.IsHex(value):
		return false
	case beforePackage.MatchString(after), inRepository.MatchString(inWord[max(0, len(inWord)-300):]):
		return true
	}
	return isDigestLength(value) && (beforeDigestCheck.MatchString(after) || afterDataFile.MatchString(before[max(0, len(before)-40):]) || labelled(before, digestWord))
}

// isDigestLength knows the hex lengths of MD5, SHA-1 and the SHA-2 family.
func isDigestLength(hex string) bool {
	return slices.Contains([]int{32, 40, 56, 64, 96, 128}, len(hex))
}

var (
	inLibraryName = regexp.MustCompile(`^[\w.+-]*\.(so|dll|dylib|pyd|pyc?|whl|cubin|ptx|cu|cpp|o)($|[^\w-])`)
	beforePackage = regexp.MustCompile(`^/[\w.+-]+\.(whl|tar\.gz|conda)\b`)
	// digestPrefix matches the algorithm before a digest in an image reference, a wheel's RECORD or an HTML integrity attribute.
	digestPrefix = regexp.MustCompile(`(?i)(sha(1|224|256|384|512)|md5)[-=:]$`)
	// inRepository matches the start of a git or Hugging Face URL, and a name before @COMMIT or an image tag.
	inRepository      = regexp.MustCompile(`(git\+\w+://|\b(github(usercontent)?\.com|gitlab\.com|bitbucket\.org|huggingface\.co|hf\.co|hf:/)/)[^?]*[/@]$|\w/[\w.-]+[@:]$|/(snapshots|blobs?|tree|resolve|commits?|transformers_modules/.*)/$`)
	beforeDigestCheck = regexp.MustCompile(`^(["']? *[=!]= *[^\n]*digest\(|  ?[^\n]*\| *(sha\d*|md5)sum )`)
	digestWord        = regexp.MustCompile(`^((sha|md|blake)(sums?)?|shas|(file|git)?hash(es)?|checksums?|(hex)?digests?|integrity|etag|fingerprint|commits?|changeset|rev|revisions?|ref|checkout|hard)$`)
	saltWord          = regexp.MustCompile(`(?i)^(salt|pepper|hmac)$`)
	// afterDataFile matches the file name before a digest in a table of downloads.
	afterDataFile = regexp.MustCompile(`\.(t?gz|bz2|xz|zip|tar|dat|bin|np[yz]|h5|pth?|ckpt|onnx|safetensors|parquet)["']?[:,]\s*["']?$`)
	// hashFunction matches a function whose argument is hashed or compared, and so may be a key.
	hashFunction = regexp.MustCompile(`(?i)^(sha[\d_]*|md5|blake\w*|hash|compare_digest)$`)
)

// namesDigest reports whether a name suggests that its value is a digest or a commit.
func namesDigest(name string) bool { return labelled(name, digestWord) }

// labelled reports whether the value that follows a text has a label that contains a given word, and no nearer label that names a secret. A
// value's labels are, nearest first: its own item or statement, the names before its enclosing brackets up to the first call, and the line
// under which it is indented.
func labelled(before string, word *regexp.Regexp) bool {
	const most = 4
	end := len(before)
	for range most {
		start, opens := itemStart(before, end)
		label := before[start:end]
		isCall := end < len(before) && before[end] == '(' && inWord(before, end-1)
		if isCall {
			if label = before[skipBack(before, end, isNameByte):end]; hashFunction.MatchString(label) {
				return false
			}
		}
		if found, isSecret := lastOf(label, word); found || isSecret || isCall {
			return found
		}
		if end = opens; end < 0 {
			return false
		}
	}
	return false
}

// lastOf reports which comes last in a label: the given word, or a word for a secret. In api_hash, the secret wins.
func lastOf(label string, word *regexp.Regexp) (found, isSecret bool) {
	words := nameWord.FindAllString(label[max(0, len(label)-200):], -1)
	for i, each := range slices.Backward(words) {
		if signalOf(each) != noSignal || saltWord.MatchString(each) {
			return false, true
		}
		if word.MatchString(strings.ToLower(each)) {
			isSecret = i > 0 && (signalOf(words[i-1]) == strongSignal || strings.EqualFold(words[i-1], "api"))
			return !isSecret, isSecret
		}
	}
	return false, false
}

// itemStart returns the start of the item or statement that ends at end. It also returns where the label of its container ends: at an open
// bracket, or at the end of the line that the item is indented under. That is -1 at the top level.
func itemStart(text string, end int) (start, opens int) {
	lineStart := 1 + strings.LastIndexByte(text[:end], '\n')
	start, depth := -1, 0
	for at := end - 1; at >= lineStart; at-- {
		switch c := text[at]; {
		case c == ')' || c == ']' || c == '}':
			depth++
		case c == '(' || c == '[' || c == '{':
			if depth--; depth < 0 {
				return max(start, at+1), at
			}
		case depth > 0:
		case c == 'n' && byteAt(text, at-1) == '\\': // a line of a cell magic's body
			return max(start, at+1), -1
		case c == ';' || c == '&' || c == '?' || c == '|' || c == '#' && byteAt(text, at+1) == ' ':
			return max(start, at+1), -1
		case c == ',' && start < 0 && !strings.HasSuffix(text[:end], " "): // in prose, a comma does not end an item
			start = at + 1
		}
	}
	return max(start, lineStart), parentEnd(text, lineStart)
}

// opensList matches the end of a line below which items follow, in Python or in YAML.
var opensList = regexp.MustCompile(`[(\[{]$|^[\w.-]+:$`)

func parentEnd(text string, lineStart int) int {
	indentation := func(start int) int {
		return skip(text, start, func(c byte) bool { return c == ' ' || c == '\t' || c == '-' }) - start
	}
	own := indentation(lineStart)
	for own > 0 && lineStart > 0 {
		end := lineStart - 1
		lineStart = 1 + strings.LastIndexByte(text[:end], '\n')
		if line := strings.TrimRight(text[lineStart:end], " \r"); line != "" && indentation(lineStart) < own {
			if opensList.MatchString(strings.TrimSpace(line)) {
				return lineStart + len(line) - 1
			}
			break
		}
	}
	return -1
}

// fileStarts are the magic bytes of PNG, JPEG, GIF, RIFF, PDF, gzip, zlib, bzip2, xz, zip, npy, pickle, Parquet and HDF5, in base64.
var fileStarts = strings.Fields("iVBORw0K /9j/ R0lGOD UklGR JVBERi H4sI eJ eN QlpoO /Td6WFo UEsDB k05VTVBZ gASV gAWV UEFSM iUhERg")

// startsFile reports whether base64 text starts an embedded file.
// A key may match a short prefix by coincidence, so those prefixes count only in text that is longer than most keys.
func startsFile(run string) bool {
	return slices.ContainsFunc(fileStarts, func(start string) bool {
		return strings.HasPrefix(run, start) && (len(start) >= 4 || len(run) > 128)
	})
}

// continuesLiteral reports whether the text between two runs of base64 is only a line break.
func continuesLiteral(between string) bool { return lineBreak.MatchString(between) }

var lineBreak = regexp.MustCompile(`^(\\n|(\\n)?["']?[ \\\r]*\n[ \t]*(b?["'])?)$`)
