package redact

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file finds the personal identifiers that have an unmistakable form.

const (
	cardNumber     = "card number"
	socialSecurity = "social security number"
	bankAccount    = "IBAN"
	emailAddress   = "e-mail address"
	phoneNumber    = "phone number"
)

func findPersonal(text string) []span {
	var spans []span
	for at := 0; at < len(text); at++ {
		var s span
		switch c := text[at]; {
		case c == '@':
			s = emailAround(text, at)
		case !isDigit(c) && c != '+' && c != '(' && (c < 'A' || c > 'Z') || !startsWord(text, at):
			continue
		case isLetter(c):
			s = ibanAt(text, at)
		default:
			s = numberAt(text, at)
		}
		if s.what != "" {
			if at = s.end - 1; !isPlaceholder(text[s.start:s.end]) {
				spans = append(spans, s)
			}
		}
	}
	return spans
}

func startsWord(text string, at int) bool {
	return !isAlnum(byteAt(text, at-1)) || afterEscape(text, at-1) == at
}

func digitsOf(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

// numberAt reads groups of digits, and returns the longest identifier that they start with.
func numberAt(text string, start int) span {
	const fewestDigits, mostDigits = 9, 19
	if previous := byteAt(text, start-1); previous == '.' || previous == '-' && isDigit(byteAt(text, start-2)) {
		return span{}
	}
	var found span
	digits := 0
	for at := start; ; {
		next := skip(text, at, func(c byte) bool { return strings.IndexByte(" -.()+", c) >= 0 })
		end := skip(text, next, isDigit)
		if digits += end - next; next-at > 2 || end == next || digits > mostDigits {
			return found
		}
		at = end
		goesOn := isAlnum(byteAt(text, end)) || strings.IndexByte(".-", byteAt(text, end)) >= 0 && isDigit(byteAt(text, end+1))
		if digits < fewestDigits || goesOn {
			continue
		}
		if what := kindOfNumber(text, start, end); what != "" {
			found = span{start: start, end: end, what: what}
		}
	}
}

var (
	cardLayout = regexp.MustCompile(`^(\d{14,16}|\d{4}([ -]\d{4}){3}([ -]\d{3})?|\d{4}[ -]\d{6}[ -]\d{4,5})$`)
	// cardIssuer knows Visa, Mastercard, Mir, American Express, Diners Club, JCB, Discover and UnionPay.
	cardIssuer    = regexp.MustCompile(`^((4\d|5[1-5]|2[2-7]|35|6[245])\d{14}(\d{3})?|6011\d{12}|3[47]\d{13}|3[068]\d{12})$`)
	socialLayout  = regexp.MustCompile(`^\d{3}-\d\d-\d{4}$`)
	socialDigits  = regexp.MustCompile(`^\d{3} ?\d\d ?\d{4}$`)
	americanPhone = regexp.MustCompile(`^(1[ .-])?(\([2-9]\d\d\) ?[2-9]\d\d[ -]|[2-9]\d\d-[2-9]\d\d-|[2-9]\d\d\.[2-9]\d\d\.)\d{4}$`)
	// An international number with dots has several, which distinguishes it from a decimal fraction.
	worldPhone = regexp.MustCompile(`^\+[1-9](\d*([ -]?\(\d{1,4}\) ?\d+)?([ -]\d+)*|\d{0,2}(\.\d+){3,})$`)
	signedDate = regexp.MustCompile(`^\+\d{4}-\d\d-`)
	socialWord = regexp.MustCompile(`^(ssns?|social)$`)
	numberWord = regexp.MustCompile(`^(seeds?|rng|prng|random|state|time|timestamps?|ts|ns|epoch|shape|size|bytes|max|min|prime|hash|mask)$`)
)

func kindOfNumber(text string, start, end int) string {
	number, before := text[start:end], text[max(0, start-300):start]
	digits := digitsOf(number)
	switch {
	case len(digits) >= 14 && luhn(digits) == 0 && cardIssuer.MatchString(digits) && cardLayout.MatchString(number):
		if !isSizes(number) && !inTable(text, start, end) && (number != digits || !isQuantity(before, text[end:])) {
			return cardNumber
		}
	case len(digits) == 9:
		if socialLayout.MatchString(number) || socialDigits.MatchString(number) && endsWithName(before, socialWord) {
			return socialSecurity
		}
	case number[0] == '+':
		if len(digits) <= 15 && worldPhone.MatchString(number) && !signedDate.MatchString(number) && (len(number) > len(digits)+1 || len(digits) > 10 && !isQuantity(before, text[end:])) {
			return phoneNumber
		}
	case len(digits) <= 11 && number != digits && americanPhone.MatchString(number) && !isSizes(number):
		return phoneNumber
	}
	return ""
}

func endsWithName(before string, word *regexp.Regexp) bool {
	start := skipBack(before, len(before), func(c byte) bool { return !isLetter(c) && c != '\n' })
	found, _ := lastOf(before[skipBack(before, start, isNameByte):start], word)
	return found
}

// isQuantity reports whether a plain number is a term of a calculation, or is named as a seed, a time or a size.
func isQuantity(before, after string) bool {
	return afterOperator.MatchString(before[max(0, len(before)-4):]) || beforeOperator.MatchString(after) || seedCall.MatchString(before) || labelled(before, numberWord)
}

var (
	afterOperator  = regexp.MustCompile(`( [-+*/%&<>^]|[<>]=|[*%&]|\*\*|//|<<|>>) ?$|[ (=,\[]-$`)
	beforeOperator = regexp.MustCompile(`^( [+*/%&<>^]| ?\*|\.[,)\]])`)
	seedCall       = regexp.MustCompile(`(PRNGKey|random\.key)\($`)
)

// isSizes matches a number such as 256-512-1024, the widths of a network's layers.
func isSizes(number string) bool {
	groups := strings.FieldsFunc(number, func(r rune) bool { return r < '0' || r > '9' })
	return len(groups) > 1 && !slices.ContainsFunc(groups, func(group string) bool {
		size, _ := strconv.Atoi(group)
		return size == 0 || size%8 != 0 && size%100 != 0
	})
}

// inTable reports whether groups of digits are some of a printed array's numbers.
func inTable(text string, start, end int) bool {
	if !strings.Contains(text[start:end], " ") {
		return false
	}
	followed := byteAt(text, end) == ' ' && skip(text, end+1, isDigit) == end+5
	return followed || byteAt(text, start-1) == ' ' && skipBack(text, start-1, isDigit) == start-5 || byteAt(text, start-1) == '[' && byteAt(text, end) == ']'
}

// luhn returns 0 for digits whose last is the right check digit.
func luhn(digits string) int {
	sum := 0
	for i := range len(digits) {
		digit := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum % 10
}

// ibanAt reads an IBAN, in one piece or in groups of four.
func ibanAt(text string, start int) span {
	const shortest, longest = 15, 34
	if !isDigit(byteAt(text, start+2)) || !isDigit(byteAt(text, start+3)) || !strings.Contains(ibanCountries, " "+text[start:start+2]+" ") {
		return span{}
	}
	var found span
	compact := ""
	for at := start; ; {
		end := skip(text, at, func(c byte) bool { return isDigit(c) || 'A' <= c && c <= 'Z' })
		if compact += text[at:end]; end == at || len(compact) > longest || isLetter(byteAt(text, end)) {
			return found
		}
		if len(compact) >= shortest && ibanRemainder(compact) == 1 {
			found = span{start: start, end: end, what: bankAccount}
		}
		if end-at != 4 || byteAt(text, end) != ' ' && byteAt(text, end) != '-' {
			return found
		}
		at = end + 1
	}
}

const ibanCountries = " AD AE AL AT AZ BA BE BG BH BI BR BY CH CR CY CZ DE DJ DK DO EE EG ES FI FK FO FR GB GE GI GL GR GT HN HR HU IE IL IQ IS IT JO KW KZ" +
	" LB LC LI LT LU LV LY MC MD ME MK MN MR MT MU NI NL NO OM PK PL PS PT QA RO RS RU SA SC SD SE SI SK SM SO ST SV TL TN TR UA VA VG XK YE "

// ibanRemainder returns 1 for an IBAN, without spaces, whose check digits are right.
func ibanRemainder(iban string) int {
	remainder := 0
	for _, c := range []byte(iban[4:] + iban[:4]) {
		if isDigit(c) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c-'A') + 10) % 97
		}
	}
	return remainder
}
