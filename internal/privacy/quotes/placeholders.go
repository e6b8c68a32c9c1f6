package quotes

import (
	"regexp"
	"strings"
)

// The series of placeholders.
const (
	textSeries   = "text"
	numberSeries = "num"
)

// Legend tells a reader what the placeholders mean.
const Legend = "zqtext… replaces text, zqnum… replaces a number, and 9 replaces each digit of a date or similar value"

// Mask returns one of the masker's texts with a placeholder for each value. Punctuation and the format of dates are kept.
func (m *Masker) Mask(text Text) string { return m.mask(text, true) }

// MaskName is like Mask, for a name that a replay must find again.
// Consecutive values get a single placeholder, because the synthetic data may have a different form.
func (m *Masker) MaskName(text Text) string { return m.mask(text, false) }

func (m *Masker) mask(text Text, keepForms bool) string {
	var out strings.Builder
	for each := range strings.Lines(text.Value) {
		l := m.lines[Text{each, text.Compared}]
		for i := 0; i < len(l.tokens); i++ {
			t := l.tokens[i]
			out.WriteString(t.gap)
			switch {
			case !t.masked:
				out.WriteString(t.text)
			case !keepForms:
				for i+1 < len(l.tokens) && l.tokens[i+1].masked {
					i++
				}
				out.WriteString(MadeUp(textSeries, 0))
			case t.isNumber && isFormatted(l.tokens, i):
				out.WriteString(nines(t.text))
			case t.isNumber:
				out.WriteString(m.placeholder(numberSeries, t.text))
			default:
				value := t.text
				for ; i+1 < len(l.tokens) && continuesMasked(l.tokens[i+1], l.tokens[i+1].gap) && (!l.tokens[i+1].isNumber || l.tokens[i+1].gap != " "); i++ {
					value += l.tokens[i+1].gap + l.tokens[i+1].text
				}
				out.WriteString(m.placeholder(textSeries, value))
			}
		}
		out.WriteString(l.rest)
	}
	return out.String()
}

// isFormatted reports whether a number is part of a date, a time, a telephone number or an amount with thousands separators.
func isFormatted(tokens []token, at int) bool {
	joined := func(i int) bool {
		if i < 1 || i >= len(tokens) || !tokens[i-1].isNumber || !tokens[i].isNumber {
			return false
		}
		whole, _, _ := strings.Cut(tokens[i].text, ".")
		return len(tokens[i].gap) == 1 && strings.ContainsAny(tokens[i].gap, "-/:") || tokens[i].gap == "," && len(whole) == 3
	}
	return joined(at) || joined(at+1) || strings.Count(tokens[at].text, ".") > 1
}

func nines(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '9'
		}
		return r
	}, text)
}

func (m *Masker) placeholder(series, value string) string {
	if m.placeholders[value] == "" {
		m.placeholders[value] = MadeUp(series, m.counts[series])
		m.counts[series]++
	}
	return m.placeholders[value]
}

var placeholder = regexp.MustCompile(`zq(?:text|num)[a-j]+`)

// HasPlaceholder reports whether a text contains a placeholder for a word or a number.
func HasPlaceholder(text string) bool { return placeholder.MatchString(text) }

var (
	numberPlaceholder = regexp.MustCompile(`zqnum[a-j]+`)
	maskedDigits      = regexp.MustCompile(`\b9+([-/:,]9+)+`)
)

// IsMasked is like HasPlaceholder, but is also true for a masked date or similar value.
func IsMasked(text string) bool { return HasPlaceholder(text) || maskedDigits.MatchString(text) }

// ZeroMaskedNumbers returns a text with 0 for each masked number.
func ZeroMaskedNumbers(text string) string { return numberPlaceholder.ReplaceAllString(text, "0") }

// BeforePlaceholder returns a text up to its first placeholder.
func BeforePlaceholder(text string) string { return placeholder.Split(text, 2)[0] }

// Pattern returns a function that reports whether masking a given text could have produced masked.
func Pattern(masked string) func(text string) bool {
	const maxPlaceholders = 200
	parts := placeholder.Split(strings.ToValidUTF8(masked, ""), maxPlaceholders)
	for i := range parts {
		parts[i] = maskedForm.ReplaceAllStringFunc(regexp.QuoteMeta(parts[i]), func(form string) string { return strings.ReplaceAll(form, "9", `\d?`) })
	}
	pattern, err := regexp.Compile(`(?s)^` + strings.Join(parts, ".*") + `$`)
	return func(text string) bool { return err == nil && pattern.MatchString(text) }
}

// maskedForm matches a masked date or similar value, in a text that has been through regexp.QuoteMeta.
var maskedForm = regexp.MustCompile(`9+(([-/:,T]|\\\.)9+)+`)
