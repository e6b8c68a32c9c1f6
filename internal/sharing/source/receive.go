package source

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

const maxDownloadBytes int64 = 8 << 30

var errOtherFile = fmt.Errorf("%w: it does not start like a reprobox bundle", bundle.ErrDamaged)

// receive streams a file to disk and opens it. name is what errors call it.
func receive(name string, open func() (io.ReadCloser, error)) (*bundle.Bundle, error) {
	file, err := os.CreateTemp("", "reprobox-download-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	switch err := errors.Join(save(file, open), file.Close()); {
	case errors.Is(err, tracker.ErrWebPage):
		return nil, hint.Add(fmt.Errorf("downloading %s: %w", name, err),
			"give an issue's URL or a direct link to the bundle, or download the bundle in a browser if you must sign in")
	case errors.Is(err, errOtherFile):
		return nil, fmt.Errorf("%s is %w", name, err)
	case err != nil:
		return nil, fmt.Errorf("downloading %s: %w", name, err)
	}
	b, err := bundle.Open(file.Name())
	if errors.Is(err, bundle.ErrDamaged) || errors.Is(err, bundle.ErrUnsigned) {
		// Open's error names the temporary file.
		return nil, fmt.Errorf("%s is %w", name, errors.Unwrap(err))
	}
	return b, err
}

func save(file io.Writer, open func() (io.ReadCloser, error)) error {
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	buffered := bufio.NewReaderSize(content, 1<<16)
	start, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := sniff(start); err != nil {
		return err
	}
	size, err := io.Copy(file, io.LimitReader(buffered, maxDownloadBytes+1))
	if size > maxDownloadBytes {
		tooLarge := fmt.Errorf("the file is over the limit of %s", humanize.IBytes(uint64(maxDownloadBytes)))
		return hint.Add(tooLarge, "download it yourself and give its path")
	}
	return err
}

// sniff rejects a file that is clearly not a bundle, so that a data set with a similar name is not downloaded in full.
func sniff(start []byte) error {
	if strings.HasPrefix(http.DetectContentType(start), "text/html") {
		return tracker.ErrWebPage
	}
	var content io.Reader = bytes.NewReader(start)
	if unzipped, err := gzip.NewReader(bytes.NewReader(start)); err == nil {
		content = unzipped
	}
	header, err := tar.NewReader(content).Next()
	if err != nil {
		return errOtherFile
	}
	// A name that starts with a dot is the folder itself, or was added by a file manager.
	first, _, _ := strings.Cut(path.Clean(header.Name), "/")
	if !strings.HasPrefix(first, ".") && !slices.Contains([]string{"oci-layout", "index.json", "blobs"}, first) {
		return errOtherFile
	}
	return nil
}

// displayURL returns a link without its credentials or its query, which may be a signature.
func displayURL(link string) string {
	u, err := url.Parse(link)
	if err != nil {
		return fmt.Sprintf("%q", link)
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	return u.String()
}
