package report

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"
)

var hostile = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{
		"`", "```", "~~~", "\n", "\r", " ", "|", `\`, "</details>", "<script>", "<!--", "@someone", "#12", "/close", "{code}", "{noformat}",
		"[~someone]", "[x](y)", "![", "*", "_", "https://example.org", "www.example.org", "\x1b[2J", "\u202e", "&lt;", "word",
	}
	return "a" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30).Draw(t, "pieces"), "")
})

func sample(text string) Document {
	return Document{Title: text, Blocks: []Block{
		{Label: "Text", Text: text}, {Code: text}, {Label: "Folded", Code: text, Folded: true},
		{Table: [][]string{{text, "b"}, {"c", text}}}, {Label: "End", Text: "the end"},
	}}
}

var tags = regexp.MustCompile(`<[^>]*>`)

// structure returns the tags of a page, and its text outside code.
func structure(page string) (string, string) {
	return strings.Join(tags.FindAllString(page, -1), ""), regexp.MustCompile(`(?s)<pre>.*?</pre>`).ReplaceAllString(page, "")
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	render := func(text string) string {
		var out strings.Builder
		_ = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(sample(text).Markup("markdown", 0)), &out)
		return out.String()
	}
	want, _ := structure(render("plain"))
	rapid.Check(t, func(t *rapid.T) {
		text := hostile.Draw(t, "text")
		got, prose := structure(render(text))
		if got != want || strings.Contains(prose, "@s") || strings.Contains(prose, "#1") {
			t.Fatalf("the page became %s", render(text))
		}
		if source := sample(text).Markup("markdown", 0); strings.Contains(source, "\n/") || strings.ContainsAny(source, "\x1b\r\u202e") {
			t.Fatalf("a command or a control is left in %q", source)
		}
	})
}

func TestTextStaysTextInJiraAndHTML(t *testing.T) {
	plain, _ := sample("plain").HTML()
	want, _ := structure(plain)
	blocks := regexp.MustCompile(`(?s)\{noformat\}.*?\{noformat\}`)
	marks := func(text string) string {
		return regexp.MustCompile(`\\[{}\[\]|*_+^~!#?(@-]|[\\&<:;][\x{200b} ]|[a-zA-Z0-9\s./\x60)>\x{200b}]`).ReplaceAllString(blocks.ReplaceAllString(sample(text).Markup("jira", 0), "="), "")
	}
	rapid.Check(t, func(t *rapid.T) {
		text := hostile.Draw(t, "text")
		page, _ := sample(text).HTML()
		if got, _ := structure(page); got != want {
			t.Fatalf("the page became %s", page)
		}
		if marks(text) != marks("plain") {
			t.Fatalf("Jira would see the marks %s", marks(text))
		}
	})
}

func TestJiraShowsOrdinaryTextAsItIs(t *testing.T) {
	if got := jiraText("ValueError: tensorflow-cpu"); got != `ValueError: tensorflow\-cpu` {
		t.Error(got)
	}
}

func TestACutReportFitsAndKeepsItsCommand(t *testing.T) {
	long := strings.Repeat("é line\n", 20_000)
	d := Document{Blocks: []Block{{Label: "Log", Code: long + "last", Tail: true}, {Label: "Script", Code: long, Whole: true}, {Code: "reprobox replay X", Whole: true}}}
	for _, markup := range []string{"markdown", "jira"} {
		text := d.Markup(markup, 5000)
		for _, part := range []string{"[cut]\né line\n", "last\n", "too long for this post", "reprobox replay X", "truncated to fit"} {
			if !strings.Contains(text, part) || utf8.RuneCountInString(text) > 5000 {
				t.Errorf("%s lacks %q, or is too long with %d characters", markup, part, utf8.RuneCountInString(text))
			}
		}
	}
}
