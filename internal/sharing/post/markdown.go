package post

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	gmtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// markdown reads CommonMark, with goldmark.
type markdown struct{}

// blockParsers are goldmark's defaults, with the same priorities, except for the HTML block parser.
// With that parser, a link directly below a <details> line or a marker would become part of the HTML block.
var blockParsers = parser.WithBlockParsers(
	util.Prioritized(parser.NewSetextHeadingParser(), 100),
	util.Prioritized(parser.NewThematicBreakParser(), 200),
	util.Prioritized(nestingLimiter{parser.NewListParser()}, 300),
	util.Prioritized(parser.NewListItemParser(), 400),
	util.Prioritized(parser.NewCodeBlockParser(), 500),
	util.Prioritized(parser.NewATXHeadingParser(), 600),
	util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
	util.Prioritized(nestingLimiter{parser.NewBlockquoteParser()}, 800),
	util.Prioritized(parser.NewParagraphParser(), 1000),
)

// inlineParsers leave emphasis as text, so that file names keep their underscores.
var inlineParsers = parser.WithInlineParsers(
	util.Prioritized(parser.NewCodeSpanParser(), 100),
	util.Prioritized(bracketLimiter{parser.NewLinkParser()}, 200),
)

var (
	blocksOnly = parser.NewParser(blockParsers)
	withLinks  = parser.NewParser(blockParsers, inlineParsers)

	htmlCode = regexp.MustCompile(`(?is)<code\b.*?</code>|<pre\b.*?</pre>`)
)

// document is a text and its tree.
type document struct {
	source []byte
	root   ast.Node
}

func parse(with parser.Parser, text string) document {
	source := []byte(text)
	return document{source: source, root: with.Parse(gmtext.NewReader(source))}
}

// walk visits nodes in document order. visit returns whether to descend into a node's children.
func walk(root ast.Node, visit func(ast.Node) bool) {
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // only this function could fail it
		if entering && !visit(node) {
			return ast.WalkSkipChildren, nil
		}
		return ast.WalkContinue, nil
	})
}

// blank turns all but the line breaks into spaces.
func blank(text []byte) {
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
}

// prose returns the source with code blocks and quotes blanked, so that the tree's offsets stay valid in it.
func (d document) prose() []byte {
	prose := bytes.Clone(d.source)
	blank(prose)
	walk(d.root, func(node ast.Node) bool {
		if node.Type() != ast.TypeBlock || node.IsRaw() {
			return node.Type() == ast.TypeDocument
		}
		for _, line := range node.Lines().Sliced(0, node.Lines().Len()) {
			if !d.isQuoted(line) {
				copy(prose[line.Start:], d.source[line.Start:line.Stop])
			}
		}
		return true
	})
	return prose
}

// isQuoted looks only for a ">" on the line itself.
// CommonMark continues a quote onto a following line without one, but people who write there are replying to the quote.
func (d document) isQuoted(line gmtext.Segment) bool {
	before := d.source[:line.Start]
	markers := before[bytes.LastIndexByte(before, '\n')+1:]
	return bytes.ContainsRune(markers, '>')
}

// proseWithoutSpans also blanks inline code, in both Markdown and HTML.
func (d document) proseWithoutSpans() []byte {
	prose := d.prose()
	walk(d.root, func(node ast.Node) bool {
		if text, ok := node.(*ast.Text); ok && node.Parent().Kind() == ast.KindCodeSpan {
			blank(prose[text.Segment.Start:text.Segment.Stop])
		}
		return true
	})
	for _, at := range htmlCode.FindAllIndex(prose, -1) {
		blank(prose[at[0]:at[1]])
	}
	return prose
}

// linkAt returns a node's link, if the node is a link or an image.
func (d document) linkAt(node ast.Node) (link, bool) {
	var found link
	switch node := node.(type) {
	case *ast.Link:
		found.target = string(node.Destination)
	case *ast.Image:
		found.target = string(node.Destination)
	default:
		return link{}, false
	}
	var label []byte
	walk(node, func(part ast.Node) bool {
		if text, ok := part.(*ast.Text); ok {
			label = append(label, text.Value(d.source)...)
		}
		return true
	})
	found.label = string(label)
	return found, true
}

func (markdown) prose(text string) string { return string(parse(blocksOnly, text).prose()) }

func (markdown) links(text string) []link {
	d := parse(withLinks, text)
	prose := d.proseWithoutSpans()
	var found []link
	// plain collects the text since the last link, because goldmark may split one URL into several nodes.
	var plain []byte
	walk(d.root, func(node ast.Node) bool {
		if text, ok := node.(*ast.Text); ok {
			plain = append(plain, prose[text.Segment.Start:text.Segment.Stop]...)
			if text.SoftLineBreak() || text.HardLineBreak() {
				plain = append(plain, '\n')
			}
			return false
		}
		found, plain = append(found, bareLinks(string(plain))...), nil
		written, isLink := d.linkAt(node)
		if isLink && prose[node.Pos()] != ' ' {
			found = append(found, written)
		}
		return !isLink
	})
	return append(found, bareLinks(string(plain))...)
}

func (markdown) finalBlock(text string) (caption, content string, found bool) {
	d := parse(blocksOnly, strings.TrimSuffix(strings.TrimSpace(text), "</details>"))
	block, ok := d.root.LastChild().(*ast.FencedCodeBlock)
	if !ok || string(block.Language(d.source)) != "text" {
		return "", "", false
	}
	if above, ok := block.PreviousSibling().(*ast.Paragraph); ok {
		line := above.Lines().At(above.Lines().Len() - 1)
		caption = string(line.Value(d.source))
	}
	return caption, string(block.Lines().Value(d.source)), true
}

func (markdown) finalLink(text string) (link, bool) {
	d := parse(withLinks, text)
	paragraph, ok := d.root.LastChild().(*ast.Paragraph)
	if !ok {
		return link{}, false
	}
	return d.linkAt(paragraph.LastChild())
}
