package redact

import (
	"regexp"
	"slices"
	"strings"
)

// This file decides whether a value is secret from the name that it is assigned to.

// nameSignal is how strongly a name suggests that its value is secret.
type nameSignal int

const (
	noSignal nameSignal = iota
	// A key or a token is secret only if its value looks generated: in ML code, most are not secrets.
	weakSignal
	strongSignal
)

var (
	nameWord     = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)
	passwordWord = regexp.MustCompile(`(pass(wo?r?d|phrase|code)s?|secrets?|apikeys?|pwd)$|^(pw|pswd|psw|credentials?|(db|sql|ftp|smtp|mail|user|admin|root)pass)$`)
	serviceWord  = regexp.MustCompile(`^(` + services + `)$`)
	keyWords     = strings.Fields("key keys token tokens auth api access pass")
	accountWords = strings.Fields("db database sql mysql pg postgres mongo redis smtp mail email ftp sftp ssh proxy user admin root login")
	// After a word for a secret, aboutWords show that the value only describes or locates the secret.
	aboutWords = strings.Fields(`col cols column columns field fields file filename path dir folder name names env var variable id
		len length size count pattern regex prompt label type url uri policy header strength message msg hint arn region format
		chars alphabet hash sha md digest version commit revision rate mode method scheme algorithm provider table word`)
	// Before "key" or "token", lookupWords show that the value is used for finding or sorting.
	lookupWords = strings.Fields(`cache sort hash lookup dict map index row primary foreign partition group join merge object blob
		state weight weights layer param model checkpoint ckpt dataset data feature metric run experiment task job artifact
		config file content dedup idempotency rng prng random seed split shard sample record item input output label`)
)

func signalOf(name string) nameSignal {
	words := nameWord.FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	for i, word := range slices.Backward(words) {
		var before string
		if i > 0 {
			before = words[i-1]
		}
		isKey := slices.Contains(keyWords[:4], word)
		switch {
		case slices.Contains(aboutWords, word):
			return noSignal
		case passwordWord.MatchString(word), isKey && serviceWord.MatchString(before), word == "pass" && slices.Contains(accountWords, before):
			return strongSignal
		case isKey && slices.Contains(lookupWords, before):
			return noSignal
		case slices.Contains(keyWords, word) || strings.HasSuffix(word, "key") || strings.HasSuffix(word, "token"):
			return weakSignal
		}
	}
	return noSignal
}

var lastName = regexp.MustCompile(`([\w.-]+)\W*$`)

// nameAtEnd returns the name that a text ends in, or "".
func nameAtEnd(text string) string {
	parts := lastName.FindStringSubmatch(text[max(0, len(text)-100):])
	if parts == nil {
		return ""
	}
	return parts[1]
}
