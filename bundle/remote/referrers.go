package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	oci "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	maxReferrers     = 1000
	maxManifestBytes = 4 << 20
)

var errTooManyReferrers = fmt.Errorf("it has more than %d referrers", maxReferrers)

func listReferrers(subject name.Digest, options []oci.Option) ([]v1.Descriptor, error) {
	index, err := oci.Referrers(subject, options...)
	if err != nil {
		return nil, err
	}
	listed, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	if len(listed.Manifests) > maxReferrers {
		return nil, errTooManyReferrers
	}
	return listed.Manifests, nil
}

// allPages joins the pages of a referrers list, of which go-containerregistry reads only the first.
type allPages struct{ next http.RoundTripper }

func (a allPages) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := a.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK || path.Base(path.Dir(request.URL.Path)) != "referrers" {
		return response, err
	}
	all := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
	for pages := 1; ; pages++ {
		var page v1.IndexManifest
		err := json.NewDecoder(io.LimitReader(response.Body, maxManifestBytes)).Decode(&page)
		if err := errors.Join(err, response.Body.Close()); err != nil || response.StatusCode != http.StatusOK {
			return nil, errors.Join(fmt.Errorf("page %d of the referrers cannot be read (%s)", pages, response.Status), err)
		}
		all.Manifests = append(all.Manifests, page.Manifests...)
		if max(pages, len(all.Manifests)) > maxReferrers {
			return nil, errTooManyReferrers
		}
		link, relation, _ := strings.Cut(response.Header.Get("Link"), ">")
		if !strings.Contains(relation, "next") {
			break
		}
		next, err := request.URL.Parse(strings.TrimPrefix(link, "<"))
		if err != nil {
			return nil, err
		}
		// The request carries credentials, so it stays on this host whatever the link says.
		request = request.Clone(request.Context())
		request.URL.Path, request.URL.RawQuery = next.Path, next.RawQuery
		if response, err = a.next.RoundTrip(request); err != nil {
			return nil, err
		}
	}
	joined, err := json.Marshal(all)
	if err != nil {
		return nil, err
	}
	response.Header.Set("Content-Type", string(types.OCIImageIndex))
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(joined)), int64(len(joined))
	return response, nil
}
