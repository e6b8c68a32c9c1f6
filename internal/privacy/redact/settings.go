package redact

import (
	"regexp"
	"slices"
	"strings"
)

// In a configuration file or a shell script, any value under a secret-looking name is a secret, quoted or not. A tokenizer's eos_token and
// a sort_key are not secrets, so a name that ends in "token" or "key" counts only if a service name comes before it.
const (
	services   = `secret|private|account|auth|access|api|hf|hub|bot|refresh|session|github|gh|wandb|slack|mlflow|comet|neptune|openai|aws`
	service    = `(?:\b|_)(?:` + services + `)`
	secretName = `(?i)(?:passw(?:or)?ds?|passphrase|secrets?|credentials|(?:\b|_)(?:pass|pwd?)|\btokens?|apikey|` + service + `[_ -]?(?:key|token)s?)`
)

// valuePatterns have a secret in their last group that matches.
var valuePatterns = []*regexp.Regexp{
	regexp.MustCompile(secretName + `["']?[ \t]*[:=][ \t]*(?:"([^"\n]+)"|'([^'\n]+)')`),
	// In YAML and INI, the value is the rest of the line. In a shell assignment, it ends at the next space.
	regexp.MustCompile(secretName + `(?::| +[:?]?=)[ \t]+([^\s"'#\[{|>](?:[^\s,}]| [^\s#,}])*)`),
	regexp.MustCompile(secretName + `=([^\s"';&]+)`),
	regexp.MustCompile(`--[\w-]*?` + secretName + ` +["']?([^\s"';&\\-][^\s"';&]*)`),
	regexp.MustCompile(secretName + `: +\$\{oc\.env:\w+, ?([^\s"'}]+)\}`),     // OmegaConf's default
	regexp.MustCompile(secretName + `:?[-=]([^\s"'}]+)\}`),                    // a shell's ${NAME:-default}
	regexp.MustCompile(secretName + `["']? *\n[ \t]*value: +["']?([^\s"']+)`), // a list of names and values
}

// blockPatterns have, in their last group that matches, several values that are all secret.
var blockPatterns = []*regexp.Regexp{
	regexp.MustCompile(secretName + `["']?[ \t]*[:=][ \t]*(?s:"""(.*?)"""|'''(.*?)'''|\[(.*?)\]|\{(.*?)\})`),
	regexp.MustCompile(`(?m)^\[[\w.]*?` + secretName + `\] *\n((?:[^\[\n].*\n?|\n)*)`),
}

var (
	opensBlock = regexp.MustCompile(`(?m)^([ \t]*)(?:- )?[\w.-]*?` + secretName + `:[ \t]*(?:[|>][-+]?)?[ \t]*\n`)
	// inBlock matches a value, after its key if it has one.
	inBlock  = regexp.MustCompile(`(?:[\w.-]+(?::(?:[ \t]+|\n)| *= +))?([^\s"',]*)`)
	noSecret = regexp.MustCompile(`(?i)^(null|none|true|false|yes|no|~|\?\?\?|-|\d{0,3}|[$#].*)$`)
)

// plainLineEnds converts line endings without changing any offsets.
var plainLineEnds = strings.NewReplacer("\r\n", " \n", "\r", "\n")

func scanSettings(text string) []span {
	text = plainLineEnds.Replace(text)
	var spans []span
	add := func(start, end int) {
		if value := text[start:end]; isLiteral(value) && !noSecret.MatchString(value) {
			spans = append(spans, span{start: start, end: end, what: "password"})
		}
	}
	addBlock := func(start, end int) {
		for _, match := range inBlock.FindAllStringSubmatchIndex(text[start:end], -1) {
			add(start+match[2], start+match[3])
		}
	}
	for _, pattern := range valuePatterns {
		eachLastGroup(pattern, text, add)
	}
	for _, pattern := range blockPatterns {
		eachLastGroup(pattern, text, addBlock)
	}
	for _, match := range opensBlock.FindAllStringSubmatchIndex(text, -1) {
		addBlock(match[1], match[1]+blockLength(text[match[1]:], text[match[2]:match[3]]))
	}
	return spans
}

func eachLastGroup(pattern *regexp.Regexp, text string, visit func(start, end int)) {
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		last := len(match) - 2
		for match[last] < 0 {
			last -= 2
		}
		visit(match[last], match[last+1])
	}
}

// blockLength returns how much of a YAML text belongs to the key above it, given that key's indentation.
func blockLength(text, indentation string) (length int) {
	for line := range strings.Lines(text) {
		rest, below := strings.CutPrefix(line, indentation)
		if strings.TrimSpace(line) != "" && (!below || !strings.ContainsAny(rest[:1], " \t-")) {
			break
		}
		length += len(line)
	}
	return length
}

// LearnSettings remembers the secrets in a configuration file or a shell script.
func (m *Masker) LearnSettings(text string) {
	m.remember(text, slices.Concat(m.scan(text), scanSettings(text)))
	m.learnCandidates(text, findByForm(text))
}

// Settings masks a configuration file or a shell script.
func (m *Masker) Settings(text string) string {
	return m.replace(text, slices.Concat(m.findInCode(text), scanSettings(text)))
}
