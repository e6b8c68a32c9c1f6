package redact

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/privacy/redact/randomness"
)

// This file makes the placeholders for secrets and personal identifiers. They keep the format, which code may check.

const (
	hexFiller   = "deadbeef"
	digitFiller = "7"
	mailHost    = "@example.com"
)

var (
	keptPrefix = regexp.MustCompile(`^(?:gh[pousr]_|github_pat_|glpat-|hf_|sk-|xox[a-z]-|AKIA|ASIA|AIza)`)
	layout     = regexp.MustCompile(`^(\r?\n|\\[nr\n])`)
	// A short secret's placeholder is the end of the usual placeholder. Its number is a count of secrets, so it is small.
	shortPlaceholder = regexp.MustCompile(`^((A?S?K?E)?D[1-9]\d{0,2}|1+)$`)
	wordPlaceholder  = regexp.MustCompile(`MASKED\d+([xX]|=*$)`)
	hexPlaceholder   = regexp.MustCompile(`(?i)^` + hexFiller + `-?0000`)
	mailPlaceholder  = regexp.MustCompile(`^masked\d+x*` + regexp.QuoteMeta(mailHost) + `$`)
	digitPlaceholder = regexp.MustCompile(`^([A-Z]{2}\d\d[\dX -]*|[\d ()+.-]*)(7[ ().-]*){4}0([ .-]?\d){2,3}$`)
)

func isPlaceholder(text string) bool {
	return wordPlaceholder.MatchString(text) || shortPlaceholder.MatchString(text) || hexPlaceholder.MatchString(text) ||
		mailPlaceholder.MatchString(text) || digitPlaceholder.MatchString(text)
}

// numbering gives each value a number, from 1.
type numbering map[string]int

func (n numbering) of(value string) int {
	if n[value] == 0 {
		n[value] = len(n) + 1
	}
	return n[value]
}

// Placeholder returns what replaces a secret. It keeps the length, the line breaks and the public
// prefix. A key in hex, base32 or base64 still decodes, and a UUID keeps its version.
func (m *Masker) Placeholder(secret string) string {
	isKey := len(secret) >= randomness.MinLength
	switch {
	case strings.Trim(secret, "0123456789") == "":
		return strings.Repeat("1", len(secret))
	case len(secret) == uuidLength && startsUUID(secret):
		return inCaseOf(secret, fmt.Sprintf("%s-0000-%c000-%c000-%012d", hexFiller, secret[14], secret[19], m.numbers.of(strings.ToLower(secret))))
	case isKey && randomness.IsHex(secret):
		return inCaseOf(secret, fmt.Sprintf("%s%0*d", hexFiller, len(secret)-len(hexFiller), m.numbers.of(strings.ToLower(secret))))
	case !isKey:
		return maskedWord(secret, strconv.Itoa(m.numbers.of(secret)), 'x')
	}
	body := strings.TrimRight(secret, "=")
	if body == strings.ToUpper(body) {
		inBase32 := strings.Map(func(digit rune) rune { return digit + 2 }, strconv.FormatInt(int64(m.numbers.of(body)), 6))
		return maskedWord(body, inBase32, 'X') + secret[len(body):]
	}
	return maskedWord(body, strconv.Itoa(m.numbers.of(body)), 'x') + secret[len(body):]
}

func inCaseOf(secret, text string) string {
	if secret != strings.ToLower(secret) {
		return strings.ToUpper(text)
	}
	return text
}

func maskedWord(secret, number string, pad byte) string {
	out := []byte(keptPrefix.FindString(secret))
	filler := "MASKED" + number
	filler = filler[max(0, len(filler)-len(secret)+len(out)):]
	for len(out) < len(secret) {
		switch kept := layout.FindString(secret[len(out):]); {
		case kept != "" && len(secret) > 64:
			out = append(out, kept...)
		case filler != "":
			out, filler = append(out, filler[0]), filler[1:]
		default:
			out = append(out, pad)
		}
	}
	return string(out)
}

// replacement returns the placeholder for a value of a given kind.
func (m *Masker) replacement(what, value string) string {
	switch what {
	case homeFolder:
		return Home
	case userName:
		return "user"
	case hostName:
		return "host"
	case emailAddress:
		name := fmt.Sprint("masked", m.identifiers.of(strings.ToLower(value)))
		return name + strings.Repeat("x", max(0, len(value)-len(name)-len(mailHost))) + mailHost
	case socialSecurity:
		return inLayoutOf(value, m.otherDigits(digitsOf(value), 0))
	case phoneNumber: // keep the country code
		return inLayoutOf(value, m.otherDigits(digitsOf(value), 3))
	case cardNumber: // keep the issuer
		digits := digitsOf(value)
		digits = m.otherDigits(digits[:len(digits)-1], 4)
		return inLayoutOf(value, digits+strconv.Itoa((10-luhn(digits+"0"))%10))
	case bankAccount:
		return inLayoutOf(value, m.otherIBAN(strings.NewReplacer(" ", "", "-", "").Replace(value)))
	}
	return m.Placeholder(value)
}

// otherDigits returns a replacement with the same number of digits, of which the first kept are unchanged.
func (m *Masker) otherDigits(digits string, kept int) string {
	number := fmt.Sprintf("%03d", m.identifiers.of(digits))
	return digits[:kept] + strings.Repeat(digitFiller, max(0, len(digits)-kept-len(number))) + number
}

// otherIBAN keeps the country, and the letters of the bank's code as letters.
func (m *Masker) otherIBAN(iban string) string {
	account := []byte(m.otherDigits(iban[4:], 0))
	for i := range min(5, len(account)-7) {
		if isLetter(iban[4+i]) {
			account[i] = 'X'
		}
	}
	return fmt.Sprintf("%s%02d%s", iban[:2], 98-ibanRemainder(iban[:2]+"00"+string(account)), account)
}

// inLayoutOf replaces a value's letters and digits with those of other, and keeps its separators.
func inLayoutOf(value, other string) string {
	out := []byte(value)
	for i := range out {
		if isAlnum(out[i]) {
			out[i], other = other[0], other[1:]
		}
	}
	return string(out)
}
