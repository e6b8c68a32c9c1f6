package post

import (
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	gmtext "github.com/yuin/goldmark/text"
)

// goldmark's time grows with the square of a text's nesting, and of a paragraph's brackets. Anyone
// can write a comment, so both are bounded. What lies beyond a bound is read as plain text.
const (
	maxNesting  = 20
	maxBrackets = 400
)

// shallow opens a list or a quotation only within maxNesting other blocks.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader gmtext.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for node := parent; node != nil; node = node.Parent() {
		depth++
	}
	if depth > maxNesting {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}

// fewLinks shows the link parser only the first maxBrackets brackets of each paragraph.
type fewLinks struct{ parser.InlineParser }

var bracketsSeen = parser.NewContextKey()

func (f fewLinks) Parse(parent ast.Node, block gmtext.Reader, pc parser.Context) ast.Node {
	seen, _ := pc.Get(bracketsSeen).(int)
	if seen == maxBrackets {
		return nil
	}
	pc.Set(bracketsSeen, seen+1)
	return f.InlineParser.Parse(parent, block, pc)
}

func (f fewLinks) CloseBlock(parent ast.Node, block gmtext.Reader, pc parser.Context) {
	pc.Set(bracketsSeen, 0)
	if closer, ok := f.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}
