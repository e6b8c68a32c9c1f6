package post

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/bundle/remote"
)

// Pointer locates a possible bundle. Apart from FileName, one field is set, or none if the post names an attachment of its issue.
type Pointer struct {
	FileName string
	// Base64 is the file itself.
	Base64 string
	// Link may be relative to the tracker.
	Link      string
	Reference string
}

// Parsed is what a post claims about bundles. None of it has been checked.
type Parsed struct {
	// Digests are the digests that the post's report names. A post that Send made has exactly one.
	Digests []string
	// Delivered is the bundle that Send put with the report.
	Delivered *Pointer
	// Promised means that the report's bundle is to be attached by hand.
	Promised bool
	// Others are the links and registry references that a person wrote, outside code and quotes.
	Others []Pointer
}

var (
	bundleName   = regexp.MustCompile(`[\w.-]+\.reprobox\.tar\.gz`)
	anyReference = regexp.MustCompile(`(?:oci://|reprobox (?:replay|pull|bisect|inspect) +(?:oci://)?)([\w.:-]+/[\w./:@-]*\w)`)
	namedDigest  = regexp.MustCompile(`(?im)(?:bundle|digest)[^\n@]*?(sha256:[0-9a-f]+)`)
)

// Read returns what a post's text says about bundles.
func Read(markup, body string) Parsed {
	in := syntaxOf(markup)
	post, marked := split(markup, body)
	if !marked {
		return readPasted(in, normalize(body))
	}
	reading := Parsed{Digests: []string{post.digest}, Promised: post.delivery == Manual, Delivered: delivered(in, post)}
	if reading.Promised {
		// A file that is dragged into the post lands wherever the cursor was.
		reading.Others = archives(in.links(post.above))
	}
	reading.Others = append(reading.Others, archives(in.links(post.below))...)
	return reading
}

// delivered returns the bundle or link directly above the marker, if it is of the kind that the marker names.
func delivered(in syntax, post markedPost) *Pointer {
	switch post.delivery {
	case Upload:
		if upload, found := in.finalLink(post.above); found {
			return &Pointer{FileName: upload.label, Link: upload.target}
		}
	case Inline:
		if caption, content, found := in.finalBlock(post.above); found {
			return &Pointer{FileName: bundleName.FindString(caption), Base64: strings.Join(strings.Fields(content), "")}
		}
	case Registry:
		if caption, content, found := in.finalBlock(post.above); found {
			return &Pointer{FileName: bundleName.FindString(caption), Reference: strings.TrimSpace(content)}
		}
	}
	return nil
}

// readPasted reads a post that a person wrote, which may hold an exported report.
func readPasted(in syntax, body string) Parsed {
	text := in.prose(body)
	reading := Parsed{Others: archives(in.links(body))}
	if strings.Contains(body, "reprobox replay") {
		for _, match := range namedDigest.FindAllStringSubmatch(text, -1) {
			if len(match[1]) == len("sha256:")+64 {
				reading.Digests, reading.Promised = append(reading.Digests, match[1]), true
			}
		}
	}
	for _, match := range anyReference.FindAllStringSubmatch(text, -1) {
		if repository, err := remote.Repository(match[1]); err == nil && !IsArchive(match[1]) {
			reading.Others = append(reading.Others, Pointer{FileName: FileName(path.Base(repository)), Reference: match[1]})
		}
	}
	return reading
}

// archives returns the links that may lead to a bundle.
func archives(links []link) []Pointer {
	var found []Pointer
	for _, each := range links {
		target, err := url.Parse(each.target)
		if err != nil || each.target == "" {
			continue
		}
		// Gitea's links have no name in them, so the label counts too.
		for _, name := range []string{path.Base(target.Path), each.label} {
			if IsArchive(name) {
				found = append(found, Pointer{FileName: name, Link: each.target})
				break
			}
		}
	}
	return found
}

// IsArchive reports whether a file name could be a bundle's, even if a tracker or a person has renamed the file.
func IsArchive(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".gz") || strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".reprobox.tar")
}
