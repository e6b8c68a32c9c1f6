package shrink

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
)

// A string with fewer than sentenceWords words is probably an option or a column name.
const sentenceWords = 4

var (
	// wordInLiteral matches a word and the whitespace after it, including escaped whitespace.
	wordInLiteral = regexp.MustCompile(`(?:\\[^nrt]|[^\s\\])+(?:\s|\\[nrt])*`)
	properName    = regexp.MustCompile(`\p{Lu}\p{Ll}{2}|\w@\w`)
)

// scrubCallStrings removes project details from the strings in an extracted library call. It deletes words from a long string, such as a
// template or a query, and replaces a short string that looks like a proper name.
func (s *shrinker) scrubCallStrings(ctx context.Context) error {
	if !s.isCall {
		return nil
	}
	code, script := s.best, sourceID{cell: 1}
	var cuts namedCuts
	names := map[string]string{}
	for _, literal := range s.outlines[script].Strings {
		inside := s.outlines[script].Text(literal)
		words := wordInLiteral.FindAllStringIndex(inside, -1)
		if len(words) >= sentenceWords {
			for _, word := range words {
				start := len(strings.TrimSuffix(inside[:word[0]], `\`)) // the string may start with escaped whitespace
				cuts.add("word "+inside[start:], script, pysource.Edit{Span: pysource.Span{Start: literal.Start + start, End: literal.Start + word[1]}})
			}
		} else if properName.MatchString(inside) && !strings.Contains(code.Failure.Message, inside) {
			if names[inside] == "" {
				names[inside] = fmt.Sprint("name", len(names)+1)
			}
			cuts.add("name "+inside, script, pysource.Edit{Span: literal, Text: names[inside]})
		}
	}
	return deleteMost(ctx, s, cuts, func(removed []*cut) candidate {
		c := withCuts(code, removed...)
		// A parser rejects any broken input with a similar message, so without a passing environment the message must not change at all.
		c.changesData = s.passing != nil
		return c
	})
}
