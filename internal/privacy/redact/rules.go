package redact

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	ahocorasick "github.com/BobuSumisu/aho-corasick"

	"github.com/reprobox/reprobox/internal/privacy/redact/gitleaks"
)

// A rule finds secrets of one format. Its pattern is tried only near one of its keywords, and is compiled lazily:
// compiling all patterns would take longer than the rest of a capture.
type rule struct {
	ID          string
	Regex       string
	SecretGroup int
	Entropy     float64
	Keywords    []string
	accept      func(secret string) bool
	// byForm means that the secret is recognised by its own format, not by the name before it.
	byForm bool
	// minSignal is the weakest signal that the name before the secret may have.
	minSignal nameSignal
	pattern   func() *regexp.Regexp
}

// ownRules cover the secrets that gitleaks leaves to its generic rule or does not look for.
var ownRules = []rule{
	{ID: "password in an address", Keywords: []string{"://"}, Regex: `\w://[^\s/:@'"]*:([^\s/'"]+)@[\w\[{%$"']`, accept: isLiteral},
	// A URL that is concatenated from pieces, and Oracle's format.
	{ID: "password in an address", Keywords: []string{`":`, `':`}, Regex: `\+ ?["']:([^\s/'"@]+)@`, accept: isLiteral},
	{ID: "password in an address", Keywords: []string{"connect(", "jdbc:oracle", "sqlplus"}, Regex: `(?:connect\(["']|jdbc:oracle:\w+:|sqlplus )\w+/([^\s/'"@]+)@`, accept: isLiteral},
	// A password that contains a slash. If only digits come before the slash, they are a port, and the rest is a path.
	{ID: "password in an address", Keywords: []string{"://"}, Regex: `\w://[\w.%+-]*:(\d*[^\s\d/'"@:][^\s'"@:]*/[^\s'"@:]*)@[\w\[{%$"']`, accept: isLiteral},
	{ID: "token in an address", Keywords: []string{"://"}, Regex: `\w://([\w-]{16,})(?::[\w-]*)?@`, accept: isRandom},
	{
		ID: "token in an address", Keywords: []string{"token=", "key=", "sig=", "signature=", "credential=", "secret=", "password=", "auth="},
		Regex: `(?i)[?&](?:[\w-]*[_-])?(?:token|key|apikey|sig|signature|credential|secret|password|auth)=([\w%.~+/=-]{6,})`,
	},
	{ID: "authorization header", Keywords: []string{"bearer ", "basic "}, Regex: `\b(?:[Bb]earer|Basic) ([\w.~+/-]{12,}=*)`, accept: isRandom},
	{
		ID: "password", Keywords: []string{"pass", "pwd", "secret", "api_key", "apikey", "api-key", "access_key"}, accept: isValue, minSignal: strongSignal,
		Regex: `(?i)(?:pass(?:w(?:or)?d|phrase)?|pwd|secret|secret_key|api[_-]?key|access_key)\\?["']?\]?\s*[:=]\s*\\?["']([^"'\s\\]{4,})\\?["']`,
	},
	{
		// Unquoted, in a shell line, a .env or YAML file, or a command's arguments.
		ID: "password", Keywords: []string{"passw", "secret", "key", "token"}, accept: isRandom,
		Regex: `(?m)(?:\b[A-Z_]*(?:PASSWORD|PASSWD|SECRET|API_KEY|ACCESS_KEY|TOKEN)=|(?:^\s*\w*(?:secret|api_key)|(?i:password)): +|\bpassword=|` +
			`--[\w-]*(?:password|secret|api-key|token)(?:[= ]|", "))([\w@#%^*!+/=-]{6,})(?:[\s"'\\;]|$)`,
	},
	{
		// A connection string's field, a shell's variable or a command's flag. Here a plain word is a password too.
		ID: "password", Keywords: []string{"pass", "pwd", "secret", "accountkey", "accesskey"}, accept: isPassword,
		Regex: `(?:;\s*(?i:pwd|password|accountkey|sharedaccesskey)\s*=\s*(?:\{([^}]+)\}|([^;'"\s]+))|\b(?i:pwd|password)=([^;'"\s()]+);|` +
			`(?:\b[A-Z_]*(?:PASSWORD|PASSWD|_PWD|_PASS|SECRET)=|\w=[^\s,]+ password=|--[\w-]*(?:password|passwd|passphrase|secret|pwd)(?:[= ]|["'], ["']))` +
			`([^\s'"\\;,()-][^\s'"\\;,()]*)(?:[\s'"\\;]|$))`,
	},
	{
		ID: "password", Keywords: []string{"password", "secret", "identified by"}, accept: isValue,
		Regex: `(?:--[\w-]*password[= ]|\bPASSWORD[= ] ?|\bSECRET(?:_ACCESS_KEY)? +|(?i:\bwith password |\bidentified by ))(?:\\?'([^'\\]+)\\?'|\\?"([^"\\]+)\\?")`,
	},
	{
		ID: "password", Keywords: []string{"mysql", "sshpass", "curl", "docker", "redis-cli", "unzip", "wandb login", "authtoken"}, accept: isPassword,
		Regex: `(?:\bmysql\w* (?:.* )?-p|\b(?:sshpass|docker login) (?:.*? )??-p ?|\bdocker["'], ?["']login.*?-p["'], ?|\bunzip (?:.* )?-P |\bwandb login (?:--\w+ )*|\bauthtoken |\bredis-cli (?:.* )?-a |\bcurl (?:.* )?(?:-u|--user) ["']?[\w.@-]+:)["']?([^\s'"\\-][^\s'"\\]*)`,
	},
	{
		// Any call with just a name and a value, even in a comment. A value that looks like an identifier may be another column name.
		ID: "password", Keywords: []string{"pass", "pwd", "secret", "api_key"}, minSignal: strongSignal,
		Regex:  `\(["'][\w.-]+["'], ?["']([^"'\\]{4,})["']\)`,
		accept: func(secret string) bool { return isValue(secret) && isUnlikeProse(secret) },
	},
	{
		ID: "password", Keywords: passwordNouns, Regex: `(?i)` + statedPassword + `(?:` + quotedValue + `|([^\s"'\\]*[^\s"'\\.,;)]))`,
		accept: func(secret string) bool { return isPassword(secret) && isUnlikeProse(secret) },
	},
	{
		// In a comment a plain word is a password too, if it is "my" password or ends the line.
		ID: "password", Keywords: passwordNouns, accept: isStatedPassword,
		Regex: `(?i)(?:^|\s)#(?:.*\b(?:my|our) (?:\w+ ){0,2}` + statedPassword + `([^\s"'\\,;(]+(?: [^\s"'\\,;(]+)*?)\.?(?:[,;]| \(|\s*$)` +
			`| *(?:\w+ ){0,2}(?:` + statedPassword + `|` + passwordNoun + `: +)([^\s"'\\]*[^\s"'\\.])\.?\s*$)`,
	},
	{ID: "password", Keywords: passwordNouns, Regex: `(?i)(?:^|\s)#.*` + statedPassword + quotedValue, accept: isValue},
	{ID: "password", Keywords: []string{"sudo -s"}, Regex: `\becho ["']?([^\s'"|]+)["']? ?\| ?sudo -S`, accept: isPassword},
	{ID: "token", Keywords: []string{"token"}, minSignal: weakSignal, Regex: `(?i)token\\?["']?\]?\s*[:=]\s*\\?["']([\w.+/=-]{12,})\\?["']`, accept: isGenerated},
	// For these, gitleaks' rules allow only letters and one exact length.
	{ID: "huggingface-access-token", Keywords: []string{"hf_"}, Regex: `\bhf_[A-Za-z0-9]{30,}\b`, byForm: true},
	{ID: "api-key", Keywords: []string{"sk-"}, Regex: `\bsk-[\w-]{32,}`, accept: isGenerated, byForm: true},
}

// These are parts of a sentence that gives a password away, such as "the password for the database is …".
const (
	passwordNoun   = `\b(?:pass(?:word|wd|phrase|code)|pwd?)`
	statedPassword = passwordNoun + `(?: (?:for|of|to|on)(?: [\w.@-]+){1,3})? (?:is|was)(?: now| still)?:? +`
	quotedValue    = `\\?["'\x60]([^"'\x60\\]+)\\?["'\x60]`
)

var (
	passwordNouns  = []string{"passw", "passphrase", "passcode", "pwd", "pw ", "pw:"}
	nameOrSentence = regexp.MustCompile(`^[\pL_./-]+\d?[:!?]?$|\s`)
	// describesPassword matches a word that describes a password, as in "the password is hashed", rather than giving its value.
	describesPassword = regexp.MustCompile(`(?i)^(\w+(ed|ing|ly|able)|not?|none|an?|the|in|on|at|to|too|for|from|also|always|never|now|only|same|my|our|your|set|kept|read|sent|given|taken|` +
		`shown|known|hidden|wrong|(in)?correct|(in)?valid|empty|blank|optional|present|absent|here|there|below|above|long|short|weak|strong|safe|secure|fine|okay|good|bad|bytes|what|where)[:!?]?$`)
)

func isUnlikeProse(value string) bool { return !nameOrSentence.MatchString(value) }

func isStatedPassword(value string) bool {
	words := strings.Fields(value)
	isPassphrase := len(words) >= 4 && !slices.ContainsFunc(words[1:], describesPassword.MatchString)
	return isPassword(value) && len(words) > 0 && (isPassphrase || !describesPassword.MatchString(words[0]))
}

type ruleSet struct {
	keywords *ahocorasick.Trie
	// rules holds the rules of each keyword, in the trie's order.
	rules [][]*rule
}

// nameAndOperator is in each of gitleaks' patterns that looks for a value under a name.
const nameAndOperator = `(?:=|>|:{1,3}=`

// gitleaksRules returns those of gitleaks' rules that apply to any text.
func gitleaksRules() []rule {
	var rules []rule
	for _, each := range gitleaks.Rules() {
		if each.Regex == "" || each.Path != "" {
			continue
		}
		r := rule{ID: each.ID, Regex: each.Regex, SecretGroup: each.SecretGroup, Entropy: each.Entropy, Keywords: each.Keywords}
		r.byForm = !strings.Contains(r.Regex, nameAndOperator) && !strings.HasPrefix(r.ID, "curl-")
		if r.ID == "generic-api-key" {
			r.minSignal = weakSignal
			r.accept = func(secret string) bool {
				return len(secret) >= 20 && isRandom(secret) && len(strings.FieldsFunc(secret, isSeparator)) <= 2
			}
		}
		rules = append(rules, r)
	}
	return rules
}

var (
	everyRule = sync.OnceValue(func() []rule {
		rules := slices.Concat(gitleaksRules(), ownRules)
		for i, r := range rules {
			rules[i].pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(r.Regex) })
		}
		return rules
	})
	allRules  = sync.OnceValue(func() ruleSet { return newRuleSet(everyRule()) })
	formRules = sync.OnceValue(func() ruleSet {
		return newRuleSet(slices.DeleteFunc(slices.Clone(everyRule()), func(r rule) bool { return !r.byForm }))
	})
)

func newRuleSet(rules []rule) ruleSet {
	var set ruleSet
	var keywords []string
	for _, r := range rules {
		for _, keyword := range r.Keywords {
			keyword = strings.ToLower(keyword)
			if !slices.Contains(keywords, keyword) {
				keywords = append(keywords, keyword)
				set.rules = append(set.rules, nil)
			}
			at := slices.Index(keywords, keyword)
			set.rules[at] = append(set.rules[at], &r)
		}
	}
	set.keywords = ahocorasick.NewTrieBuilder().AddStrings(keywords).Build()
	return set
}

// scan returns the secrets that the rules find.
func scan(text string, set ruleSet) []span {
	if len(text) < 8 {
		return nil
	}
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	var spans []span
	searched := map[*rule]int{}
	set.keywords.Walk(lower, func(end, length, keyword int64) bool {
		for _, r := range set.rules[keyword] {
			if int(end) < searched[r] {
				continue
			}
			from, to, whole := r.surroundings(text, int(end-length+1))
			searched[r] = int(end)
			if whole {
				searched[r] = to
			}
			spans = append(spans, r.find(text[from:to], from)...)
		}
		return true
	})
	return spans
}

// surroundings returns the part of a line that may contain a secret near a keyword, and whether that part reaches the line's end.
func (r *rule) surroundings(text string, at int) (from, to int, whole bool) {
	from, to = max(0, at-200), min(len(text), at+2048)
	from += strings.LastIndexByte(text[from:at], '\n') + 1
	if r.ID == "private-key" { // the one secret that spans lines
		return from, min(len(text), at+16<<10), false
	}
	if end := strings.IndexByte(text[at:to], '\n'); end >= 0 {
		return from, at + end, true
	}
	return from, to, to == len(text)
}

func (r *rule) find(text string, offset int) []span {
	var spans []span
	for _, match := range r.pattern().FindAllStringSubmatchIndex(text, -1) {
		// As in gitleaks, the secret is the named group, or else the first that matched anything.
		group := r.SecretGroup
		for g := 1; group == 0 && 2*g < len(match); g++ {
			if match[2*g+1] > match[2*g] {
				group = g
			}
		}
		start, end := match[2*group], match[2*group+1]
		if start >= 0 && r.accepts(text[:start], text[start:end]) {
			spans = append(spans, span{start: offset + start, end: offset + end, what: r.ID, sure: r.byForm})
		}
	}
	return spans
}

func (r *rule) accepts(before, secret string) bool {
	if entropy(secret) < r.Entropy || r.accept != nil && !r.accept(secret) || isPlaceholder(secret) {
		return false
	}
	if r.minSignal == noSignal {
		return true
	}
	name := nameAtEnd(before)
	return signalOf(name) >= r.minSignal && !describesSecret(strings.ToLower(name), secret)
}

func entropy(text string) float64 {
	counts := map[rune]float64{}
	for _, r := range text {
		counts[r]++
	}
	var bits float64
	for _, count := range counts {
		share := count / float64(len(text))
		bits -= share * math.Log2(share)
	}
	return bits
}

func isSeparator(r rune) bool { return r == '_' || r == '-' || r == '.' }

var reference = regexp.MustCompile(`^(\$([A-Z_\d]+|[A-Za-z_]+)|.*\{.*\}.*|%s|%\(\w+\)s|<.*>|\*+)$`)

// isLiteral distinguishes a value from a reference to one, such as {password} or $PASSWORD.
func isLiteral(secret string) bool { return !reference.MatchString(secret) }

// isValue rejects the values under a secret-looking name that are not secrets: a reference, a dtype or a path.
func isValue(secret string) bool {
	return isLiteral(secret) && !typeWord.MatchString(secret) && !isPath.MatchString(secret)
}

// isPassword is like isValue, for unquoted text, which may be prose or a usage line.
func isPassword(secret string) bool {
	return len(secret) >= 4 && isValue(secret) && !noSecret.MatchString(secret) && !plainName(secret)
}

func plainName(word string) bool {
	return !strings.ContainsAny(word, "0123456789") && signalOf(word) != noSignal
}

var joinedWord = regexp.MustCompile(`^([A-Z]?[a-z]+|[A-Z]{1,5})?\d{0,4}[A-Za-z]?$`)

// isGenerated is like isRandom, but rejects a string that only joins words and small numbers.
func isGenerated(secret string) bool {
	return isRandom(secret) && slices.ContainsFunc(strings.FieldsFunc(secret, isSeparator), func(part string) bool { return !joinedWord.MatchString(part) })
}

// isRandom distinguishes a generated string from words that a person joined together.
func isRandom(secret string) bool {
	letters, digits, turns := 0, 0, 0
	previous := 'A'
	for _, r := range secret {
		switch {
		case unicode.IsDigit(r):
			digits++
		case unicode.IsLetter(r):
			letters++
		}
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			turns++
		}
		previous = r
	}
	return letters > 0 && (digits > 0 || turns*5 > len(secret))
}
