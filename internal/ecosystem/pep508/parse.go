package pep508

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// The tokens of the grammar.
var (
	identifierToken = regexp.MustCompile(`^[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?`)
	urlToken        = regexp.MustCompile(`^\S+`)
	specifierToken  = regexp.MustCompile(`^[^;]+`)
	stringToken     = regexp.MustCompile(`^(?:"[^"]*"|'[^']*')`)
	variableToken   = regexp.MustCompile(`^[a-z][a-z_.]*`)
	operatorToken   = regexp.MustCompile(`^(?:===|[<>=!~]=|[<>]|in\b|not\s+in\b)`)
	andToken        = regexp.MustCompile(`^and\b`)
	orToken         = regexp.MustCompile(`^or\b`)

	versionClause = regexp.MustCompile(`^\s*(?:===|[<>=!~]=|[<>])\s*[\w.*+!-]+\s*$`)
)

// maxNesting bounds the parentheses of a marker, and so the parser's recursion.
const maxNesting = 100

// Read parses any requirement:
//
//	requirement = name [ "[" extras "]" ] [ "@" url | specifier | "(" specifier ")" ] [ ";" marker ]
//
// With an error it still returns the parts that it could read, so that a mistake in a package's metadata does not lose the dependency.
// Name is empty if there is none.
func Read(text string) (Requirement, error) {
	p := &parser{rest: text}
	r := Requirement{Name: Normalize(p.token(identifierToken))}
	if r.Name == "" {
		return r, p.expected("a package's name")
	}
	var extrasErr, sourceErr, markerErr error
	if p.take("[") {
		r.Extras, extrasErr = p.extras()
	}
	if p.take("@") {
		r.URL, sourceErr = p.url()
	} else {
		r.Specifier, sourceErr = p.specifier()
	}
	if p.take(";") {
		r.Marker, markerErr = ParseMarker(p.rest)
	} else {
		markerErr = p.end()
	}
	return r, cmp.Or(extrasErr, sourceErr, markerErr)
}

// parser consumes a text from the left. White space may stand before any token.
type parser struct {
	rest    string
	nesting int
}

// take consumes a piece of punctuation, if it comes next.
func (p *parser) take(punctuation string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimSpace(p.rest), punctuation)
	return found
}

// token consumes and returns a token, or "" if another comes next.
func (p *parser) token(pattern *regexp.Regexp) string {
	p.rest = strings.TrimSpace(p.rest)
	found := pattern.FindString(p.rest)
	p.rest = p.rest[len(found):]
	return found
}

func (p *parser) expected(what string) error {
	return fmt.Errorf("expected %s, found %q", what, strings.TrimSpace(p.rest))
}

func (p *parser) end() error {
	if strings.TrimSpace(p.rest) != "" {
		return p.expected("the end")
	}
	return nil
}

// extras reads what follows a "[".
func (p *parser) extras() ([]string, error) {
	var names []string
	for !p.take("]") {
		if len(names) > 0 && !p.take(",") {
			return names, p.expected(`"," or "]"`)
		}
		name := p.token(identifierToken)
		if name == "" {
			return names, p.expected("an extra's name")
		}
		names = append(names, Normalize(name))
	}
	return names, nil
}

// url reads up to white space, since a semicolon may be part of a URL. One at its very end starts the marker.
func (p *parser) url() (string, error) {
	url := p.token(urlToken)
	if trimmed, found := strings.CutSuffix(url, ";"); found && p.rest != "" {
		url, p.rest = trimmed, ";"+p.rest
	}
	if url == "" {
		return "", p.expected("a URL")
	}
	return url, nil
}

// specifier reads up to the marker, and returns "" if the text is not a specifier.
func (p *parser) specifier() (string, error) {
	text := strings.TrimSpace(p.token(specifierToken))
	if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") {
		text = strings.TrimSpace(text[1 : len(text)-1])
	}
	if text == "" {
		return "", nil
	}
	// The grammar allows a comma after the last clause. Valid does not, so it is kept.
	if err := checkSpecifier(strings.TrimSuffix(text, ",")); err != nil {
		return "", err
	}
	return strings.Join(strings.Fields(text), ""), nil
}

func checkSpecifier(text string) error {
	for clause := range strings.SplitSeq(text, ",") {
		if !versionClause.MatchString(clause) {
			return fmt.Errorf("expected an operator and a version, found %q", clause)
		}
	}
	return nil
}

// ParseMarker reads all of a text. A marker that it cannot read comes back with the error, as an unreadable condition.
//
//	marker     = all { "or" all }
//	all        = term { "and" term }
//	term       = "(" marker ")" | comparison
//	comparison = operand operator operand
func ParseMarker(text string) (Marker, error) {
	p := &parser{rest: text}
	condition, err := p.marker()
	if err == nil && !p.take("#") { // a line copied from a requirements file may end in a comment
		err = p.end()
	}
	if err != nil {
		condition = unreadable(text)
	}
	return Marker{text: strings.TrimSpace(text), condition: condition}, err
}

func (p *parser) marker() (condition, error) {
	list, err := p.separated(orToken, p.all)
	return anyOf(list), err
}

func (p *parser) all() (condition, error) {
	list, err := p.separated(andToken, p.term)
	return allOf(list), err
}

// separated reads one or more items, with a keyword between them.
func (p *parser) separated(keyword *regexp.Regexp, item func() (condition, error)) ([]condition, error) {
	var list []condition
	for len(list) == 0 || p.token(keyword) != "" {
		next, err := item()
		if err != nil {
			return nil, err
		}
		list = append(list, next)
	}
	return list, nil
}

func (p *parser) term() (condition, error) {
	if !p.take("(") {
		return p.comparison()
	}
	if p.nesting == maxNesting {
		return nil, fmt.Errorf("the marker has more than %d levels of parentheses", maxNesting)
	}
	p.nesting++
	inner, err := p.marker()
	p.nesting--
	if err == nil && !p.take(")") {
		err = p.expected(`")"`)
	}
	return inner, err
}

func (p *parser) comparison() (condition, error) {
	left, err := p.operand()
	if err != nil {
		return nil, err
	}
	operator := strings.Join(strings.Fields(p.token(operatorToken)), " ")
	if operator == "" {
		return nil, p.expected("an operator")
	}
	right, err := p.operand()
	return comparison{left: left, operator: operator, right: right}, err
}

func (p *parser) operand() (operand, error) {
	if quoted := p.token(stringToken); quoted != "" {
		return operand{literal: quoted[1 : len(quoted)-1]}, nil
	}
	name := p.token(variableToken)
	name = cmp.Or(legacyNames[name], name)
	if _, known := variables[name]; !known {
		return operand{}, fmt.Errorf("expected a quoted string or a marker's variable, found %q", name+p.rest)
	}
	return operand{variable: name}, nil
}
