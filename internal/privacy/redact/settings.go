package redact

import (
	"regexp"
	"slices"
	"strings"
)

// In a configuration file or a shell script, whatever stands under a secret's name is one, quoted or
// not. A tokenizer's eos_token is not, so a token counts only alone or after a service's word.
const secretName = `(?i)(?:passw(?:or)?d|passphrase|secret|(?:secret|api|access|private|account)[_-]?key|` +
	`(?:\b|(?:\b|_)(?:auth|access|api|hf|hub|bot|refresh|session|github|gh|wandb|slack|mlflow)[_-]?)token)`

var settingPatterns = []*regexp.Regexp{
	regexp.MustCompile(secretName + `["']?[ \t]*[:=][ \t]*(?:"([^"\n]+)"|'([^'\n]+)')`),
	// After a space the value is the rest of the line, as YAML and INI have it. A shell's ends at the next one.
	regexp.MustCompile(secretName + `(?::| +[:?]?=)[ \t]+([^\s"'#](?:[^\s,}]| [^\s#,}])*)`),
	regexp.MustCompile(secretName + `=([^\s"';&]+)`),
	regexp.MustCompile(`--[\w-]*?` + secretName + ` +["']?([^\s"';&\\-][^\s"';&]*)`),
}

var noValues = []string{"null", "none", "true", "false", "yes", "no", "~", "???", "|", ">"}

func scanSettings(text string) []span {
	var spans []span
	for _, pattern := range settingPatterns {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			start, end := slices.Max(match[2:]), slices.Max(match[2:])
			for group := 2; group < len(match); group += 2 {
				if match[group] >= 0 {
					start = match[group]
				}
			}
			value := text[start:end]
			if isLiteral(value) && !strings.HasPrefix(value, "$") && !slices.Contains(noValues, strings.ToLower(value)) {
				spans = append(spans, span{start, end, "password"})
			}
		}
	}
	return spans
}

// LearnSettings remembers the secrets in a configuration file or a shell script.
func (m *Masker) LearnSettings(text string) {
	m.remember(text, slices.Concat(scan(text), scanSettings(text)))
}

// Settings masks a configuration file or a shell script.
func (m *Masker) Settings(text string) string {
	return m.replace(text, slices.Concat(m.findAsData(text), scanSettings(text)))
}
