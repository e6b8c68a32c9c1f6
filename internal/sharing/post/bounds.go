package post

import (
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	gmtext "github.com/yuin/goldmark/text"
)

// goldmark takes time quadratic in a text's nesting depth, and in the number of brackets in a paragraph.
// Anyone can write a comment, so both are limited. Markup beyond a limit is read as plain text.
const (
	maxNesting  = 20
	maxBrackets = 400
)

// nestingLimiter opens a list or a block quote only if it is inside at most maxNesting other blocks.
type nestingLimiter struct{ parser.BlockParser }

func (s nestingLimiter) Open(parent ast.Node, reader gmtext.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for node := parent; node != nil; node = node.Parent() {
		depth++
	}
	if depth > maxNesting {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}

// bracketLimiter shows the link parser only the first maxBrackets brackets of each paragraph.
type bracketLimiter struct{ parser.InlineParser }

var bracketsSeen = parser.NewContextKey()

func (f bracketLimiter) Parse(parent ast.Node, block gmtext.Reader, pc parser.Context) ast.Node {
	seen, _ := pc.Get(bracketsSeen).(int)
	if seen == maxBrackets {
		return nil
	}
	pc.Set(bracketsSeen, seen+1)
	return f.InlineParser.Parse(parent, block, pc)
}

func (f bracketLimiter) CloseBlock(parent ast.Node, block gmtext.Reader, pc parser.Context) {
	pc.Set(bracketsSeen, 0)
	if closer, ok := f.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}
