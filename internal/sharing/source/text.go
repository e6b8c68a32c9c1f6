package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/sharing/post"
	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

// Text is a report that has no bundle: an issue, a text file or a script. All of it is untrusted.
type Text struct {
	// Kind is Issue or File. Address and FileName have the same meanings as in Source.
	Kind, Address, FileName string
	Body                    string
	IsScript                bool
	// The remaining fields are set only for an issue. Replies are the comments by the issue's author.
	Title, Project string
	Replies        []string
	Created        time.Time
}

const maxTextBytes = 4 << 20

// noBundleError is the error for an issue that has no bundle. It carries the issue's text.
type noBundleError struct {
	error
	text *Text
}

func (e noBundleError) Unwrap() error { return e.error }

// OpenReport is like Open for a report that may have no bundle. It returns either a Source or a Text.
func OpenReport(ctx context.Context, name string, choose func([]Candidate) (int, error)) (*Source, *Text, error) {
	opened, err := Open(ctx, name, choose)
	if issue, is := errors.AsType[noBundleError](err); is {
		return nil, issue.text, nil
	}
	if !errors.Is(err, bundle.ErrDamaged) || kindOf(name) != File || post.IsArchive(name) || isFolder(name) {
		return opened, nil, err
	}
	text, err := readText(name, err)
	return nil, text, err
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// readText reads a text report. notABundle is the error to return if the file is not text either.
func readText(name string, notABundle error) (*Text, error) {
	if info, err := os.Stat(name); err != nil || info.Size() > maxTextBytes {
		return nil, fmt.Errorf("the file is too large for a text report, and %w", notABundle)
	}
	body, err := textfile.Read(name)
	ending := strings.ToLower(filepath.Ext(name))
	switch {
	case err != nil:
		return nil, err
	case strings.ContainsRune(body, 0):
		return nil, notABundle
	case ending == ".ipynb":
		return nil, hint.Add(fmt.Errorf("%s is a notebook, not a bundle or a text report", name),
			"run `reprobox capture` on your own notebook, or copy an untrusted notebook's cells into a .py file")
	case strings.TrimSpace(body) == "":
		return nil, fmt.Errorf("%s is empty", name)
	}
	stem := strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))
	return &Text{Kind: File, Address: name, FileName: post.FileName(stem), Body: body, IsScript: ending == ".py"}, nil
}

func textOf(client *tracker.Client, posts []tracker.Post) *Text {
	top := posts[0]
	text := &Text{
		Kind: Issue, Address: client.Address, FileName: post.FileName("issue-" + path.Base(client.Address)),
		Title: top.Title, Body: top.Body, Created: top.Created, Project: client.Project(),
	}
	for _, reply := range posts[1:] {
		if reply.Author == top.Author && !post.IsMarked(client.Markup, reply.Body) {
			text.Replies = append(text.Replies, reply.Body)
		}
	}
	return text
}

// IsFolderOfReports reports whether name is a folder other than an unpacked bundle.
func IsFolderOfReports(name string) bool {
	_, err := os.Stat(filepath.Join(name, "oci-layout"))
	return err != nil && isFolder(name)
}

// InFolder returns the bundles, texts and scripts in a folder, and not those in the folders below it.
func InFolder(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		isText := slices.Contains([]string{".md", ".markdown", ".txt", ".py"}, strings.ToLower(filepath.Ext(name)))
		isReport := isText || post.IsArchive(name)
		if isFolder(name) {
			isReport = !IsFolderOfReports(name)
		}
		if isReport && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, name)
		}
	}
	if err == nil && names == nil {
		err = fmt.Errorf("the folder %s has no bundle, and no .md, .txt or .py file", folder)
	}
	return names, err
}

// Labelled returns the URLs of a project's open issues that have a label, oldest first.
func Labelled(ctx context.Context, project, label string) (addresses []string, err error) {
	client, err := tracker.Open(ctx, project)
	if err != nil {
		return nil, err
	}
	if client.IsIssue() {
		return nil, fmt.Errorf("%s is an issue, but --label needs a project's URL", client.Address)
	}
	issues, err := client.Labelled(ctx, label)
	for _, issue := range issues {
		addresses = append(addresses, client.At(issue).Address)
	}
	return addresses, err
}
