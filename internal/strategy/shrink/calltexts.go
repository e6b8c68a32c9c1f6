package shrink

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
)

// A text with fewer words than sentenceWords is more likely an option or a column's name.
const sentenceWords = 4

var (
	// wordInLiteral takes the blanks after a word with it, also those that are escaped.
	wordInLiteral = regexp.MustCompile(`(?:\\[^nrt]|[^\s\\])+(?:\s|\\[nrt])*`)
	properName    = regexp.MustCompile(`\p{Lu}\p{Ll}{2}|\w@\w`)
)

// cutCallsTexts takes out of a library call what its texts have of the project: it deletes words from a long one,
// such as a template or a query, and replaces a short one that looks like a name.
func (s *shrinker) cutCallsTexts(ctx context.Context) error {
	if !s.isCall {
		return nil
	}
	code, script := s.best, text{cell: 1}
	var cuts namedCuts
	names := map[string]string{}
	for _, literal := range s.outlines[script].Strings {
		inside := s.outlines[script].Text(literal)
		words := wordInLiteral.FindAllStringIndex(inside, -1)
		if len(words) >= sentenceWords {
			for _, word := range words {
				start := len(strings.TrimSuffix(inside[:word[0]], `\`)) // the text may start with an escaped blank
				cuts.add("word "+inside[start:], script, pysource.Edit{Span: pysource.Span{Start: literal.Start + start, End: literal.Start + word[1]}})
			}
		} else if properName.MatchString(inside) && !strings.Contains(code.Failure.Message, inside) {
			if names[inside] == "" {
				names[inside] = fmt.Sprint("name", len(names)+1)
			}
			cuts.add("name "+inside, script, pysource.Edit{Span: literal, Text: names[inside]})
		}
	}
	return deleteMost(ctx, s, cuts, func(gone []*cut) candidate {
		c := withCuts(code, gone...)
		// A parser refuses any broken text in much the same words, so without a good side they must all stay.
		c.changesData = s.passing != nil
		return c
	})
}
