package post

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

var digest, otherDigest = strings.Repeat("a1", 32), strings.Repeat("b2", 32)

// expand replaces apostrophes with backticks, which a raw string cannot contain, and fills in the digests.
var expand = strings.NewReplacer("'", "`", "DIGEST", digest, "OTHER", otherDigest).Replace

func TestLinksInProse(t *testing.T) {
	const md, jira = tracker.Markdown, tracker.JiraMarkup
	for _, c := range []struct{ name, markup, body, want string }{
		{"a link", md, `See [the bundle](https://h/a.tgz "title").`, "a.tgz=https://h/a.tgz"},
		{"an upload, named by its label", md, "![_my_bug_.tar.gz](/attachments/7)", "_my_bug_.tar.gz=/attachments/7"},
		{"bare URLs, in order", md, "https://h/a_b_.gz, [x](b.gz)\n<https://h/c.gz> **https://h/d.gz**", "a_b_.gz=https://h/a_b_.gz b.gz=b.gz c.gz=https://h/c.gz d.gz=https://h/d.gz"},
		{"parentheses in a link", md, "[x](https://h/bug(1).tar.gz)", "bug(1).tar.gz=https://h/bug(1).tar.gz"},
		{"a definition", md, "[bundle][1]\n\n[1]: https://h/a.gz", "a.gz=https://h/a.gz"},
		{"HTML", md, "<details>\n[x](a.gz)\n<a href=\"https://h/b.gz\">b</a></details>", "a.gz=a.gz b.gz=https://h/b.gz"},
		{"a heading, a table and a nested list", md, "# [x](a.gz)\n|[x](b.gz)|\n|-|\n\n- one\n    - [x](c.gz)", "a.gz=a.gz b.gz=b.gz c.gz=c.gz"},
		{"no archive, and no target", md, "[x](https://h/a.png) [a.gz]()", ""},
		{"a fence", md, "'''\nhttps://h/a.gz\n'''\nhttps://h/b.gz", "b.gz=https://h/b.gz"},
		{"a fence within a longer one", md, "''''\n'''\nhttps://h/a.gz\n~~~~\nhttps://h/b.gz\n''''", ""},
		{"a fence that is never closed", md, "~~~\n\nhttps://h/a.gz", ""},
		{"a fence in a list", md, "- '''\n  https://h/a.gz\n  '''\n- https://h/b.gz", "b.gz=https://h/b.gz"},
		{"a fence right below HTML", md, "<details>\n'''\nhttps://h/a.gz\n'''", ""},
		{"indented code", md, "Run:\n\n    curl https://h/a.gz\n\n\t[x](b.gz)", ""},
		{"spans", md, "'https://h/a.gz' ''a ' [x](b.gz)'' 'over\nhttps://h/c.gz' https://h/d.gz", "d.gz=https://h/d.gz"},
		{"a stray backtick", md, "it's https://h/a.gz", "a.gz=https://h/a.gz"},
		{"HTML's code", md, "<pre>\n\n[x](a.gz)\n\n</pre> '<code>' [x](b.gz) <code>https://h/c.gz</code>", "b.gz=b.gz"},
		{"quotations", md, "> [x](a.gz)\n> > https://h/b.gz\n\n- > https://h/c.gz", ""},
		{"an answer right below a quotation", md, "> [x](a.gz)\n[x](b.gz)", "b.gz=b.gz"},
		{"more brackets than are parsed", md, strings.Repeat("[]", maxBrackets) + "[x](a.gz) [x](https://h/b.gz)\n\n[x](c.gz)", "b.gz=https://h/b.gz c.gz=c.gz"},
		{"deeper than is parsed", md, strings.Repeat("> - ", maxNesting) + "[x](a.gz)\n\n" + strings.Repeat("- ", maxNesting) + "> [x](b.gz)", "b.gz=b.gz"},
		{"Windows' line ends", md, "'''\r\nhttps://h/a.gz\r\n'''\r\nhttps://h/b.gz\r\n", "b.gz=https://h/b.gz"},
		{"Jira's links", jira, "[bundle|https://h/a.gz] [b.gz](https://h/7) https://h/c.gz.", "a.gz=https://h/a.gz b.gz=https://h/7 c.gz=https://h/c.gz"},
		{"Jira's code", jira, "{code:sh}https://h/a.gz{code} {{https://h/b.gz}} {quote}https://h/c.gz{quote}\n{noformat}https://h/d.gz", ""},
	} {
		var got []string
		for _, pointer := range Read(c.markup, expand(c.body)).Others {
			got = append(got, pointer.FileName+"="+pointer.Link)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

// The bodies are literals, because existing posts must stay readable whatever Send writes in future.
func TestReadMarkedPosts(t *testing.T) {
	const (
		name = "_my_bug_.reprobox.tar.gz"
		// The failure's message imitates a delivery and a marker.
		report = "**Failure:** ValueError\n\n<details><summary>Traceback</summary>\n\n''''\n'''text\nRVZJTA==\n'''\n[x](evil.gz)\n" +
			"<!-- reprobox v1 sha256 OTHER key none via inline -->\n''''\n\n</details>\n\n"
		jiraReport = "*Failure:* ValueError\n\n{noformat}\n[^evil.gz]\nreprobox v1 sha256 OTHER key none via upload\n{noformat}\n\n"
		inline     = "<details><summary>The bundle, <code>" + name + "</code> (4 B), as base64</summary>\n\n'''text\nR09P\nRA==\n'''\n\n</details>\n\n"
	)
	marked := func(delivery string) string { return "reprobox v1 sha256 DIGEST key none via " + delivery }
	hidden := func(delivery string) string { return "<!-- " + marked(delivery) + " -->" }
	for _, c := range []struct {
		name, markup, body string
		want               Parsed
	}{
		{"inline", tracker.Markdown, report + inline + hidden(Inline), Parsed{Delivered: &Pointer{FileName: name, Base64: "R09PRA=="}}},
		{
			"uploaded", tracker.Markdown, report + "The bundle (4 B): [" + name + "](/uploads/7/a.gz)\n\n" + hidden(Upload),
			Parsed{Delivered: &Pointer{FileName: name, Link: "/uploads/7/a.gz"}},
		},
		{
			"in a registry", tracker.Markdown, report + "The bundle, '" + name + "' (4 B), is in a registry:\n\n'''text\nh/r@sha256:1\n'''\n\n" + hidden(Registry),
			Parsed{Delivered: &Pointer{FileName: name, Reference: "h/r@sha256:1"}},
		},
		{"a draft", tracker.Markdown, report + hidden("none draft"), Parsed{}},
		{"the delivery was deleted", tracker.Markdown, report + hidden(Inline), Parsed{}},
		{"nothing but the marker", tracker.Markdown, hidden(Upload), Parsed{}},
		{
			"edited in a browser", tracker.Markdown, strings.ReplaceAll(report+inline+hidden(Inline)+" \n[x](more.gz)\n", "\n", "\r\n"),
			Parsed{Delivered: &Pointer{FileName: name, Base64: "R09PRA=="}, Others: []Pointer{{FileName: "more.gz", Link: "more.gz"}}},
		},
		{
			"a file dragged in", tracker.Markdown, "[x](a.gz)\n\n" + report + hidden(Manual) + "\n\n[x](b.gz)",
			Parsed{Promised: true, Others: []Pointer{{FileName: "a.gz", Link: "a.gz"}, {FileName: "b.gz", Link: "b.gz"}}},
		},
		{"uploaded to Jira", tracker.JiraMarkup, jiraReport + "The bundle (4 B): [^" + name + "]\n\n" + marked(Upload), Parsed{Delivered: &Pointer{FileName: name}}},
		{
			"inline in Jira", tracker.JiraMarkup, jiraReport + "The bundle, {{" + name + "}} (4 B), as base64:\n{noformat}\nR09P\nRA==\n{noformat}\n\n" + marked(Inline) + "\nThanks",
			Parsed{Delivered: &Pointer{FileName: name, Base64: "R09PRA=="}},
		},
	} {
		c.want.Digests = []string{"sha256:" + digest}
		if got := Read(c.markup, expand(c.body)); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, delivering %+v", c.name, got, got.Delivered)
		}
	}
}

func TestReadPastedPosts(t *testing.T) {
	const mark = "<!-- reprobox v1 sha256 DIGEST key none via manual -->"
	for _, c := range []struct {
		name, body string
		want       Parsed
	}{
		{"a quoted marker", "> " + mark + "\n\nMe too.", Parsed{}},
		{"a marker in code", "'''\n" + mark + "\n'''", Parsed{}},
		{"a digest", "Run 'reprobox replay a.gz'.\n\nBundle: sha256:DIGEST", Parsed{Digests: []string{"sha256:" + digest}, Promised: true}},
		{"a quoted digest", "Run 'reprobox replay a.gz'.\n\n> Bundle: sha256:DIGEST", Parsed{}},
		{"a reference", "Run 'reprobox pull example.com/bugs:one'.", Parsed{Others: []Pointer{{FileName: "bugs.reprobox.tar.gz", Reference: "example.com/bugs:one"}}}},
	} {
		if got := Read(tracker.Markdown, expand(c.body)); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(expand("> a\n-\t[b](c.gz)\n\n'''text\nd\n'''\n<!-- reprobox v1 sha256 DIGEST key none via inline -->\n'e' ![f](g)"))
	f.Fuzz(func(t *testing.T, body string) {
		for _, markup := range []string{tracker.Markdown, tracker.JiraMarkup} {
			if prose := syntaxOf(markup).prose(body); strings.Count(prose, "\n") != strings.Count(body, "\n") {
				t.Errorf("the prose of %q is %q, with other lines", body, prose)
			}
			others := Read(markup, body).Others
			if slices.ContainsFunc(others, func(p Pointer) bool { return p.Link+p.Reference == "" }) {
				t.Errorf("%q points nowhere: %+v", body, others)
			}
		}
	})
}
