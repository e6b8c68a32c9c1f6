package remote

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/schemas"
)

func TestSignaturesAndReceiptsArePushedAndPulled(t *testing.T) {
	for _, referrers := range []bool{true, false} {
		t.Run(fmt.Sprint("referrers API ", referrers), func(t *testing.T) {
			server := httptest.NewServer(registry.New(registry.WithReferrersSupport(referrers), registry.Logger(log.New(io.Discard, "", 0))))
			defer server.Close()
			key, err := bundle.LoadKey(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			b, err := bundle.New(bundle.Contents{Description: schemas.Description{WorkDir: "/w", Failure: schemas.Failure{Cell: 1}}, Cells: []schemas.Cell{{Number: 1}}}, key)
			if err != nil {
				t.Fatal(err)
			}
			defer b.Close()
			ref := strings.TrimPrefix(server.URL, "http://") + "/bugs:one"
			// Each push adds a receipt to what is there.
			for receipts := range 3 {
				if _, err := Push(t.Context(), b, ref); err != nil {
					t.Fatal(err)
				}
				pulled, err := Pull(t.Context(), ref)
				if err != nil {
					t.Fatal(err)
				}
				if pulled.Digest != b.Digest || len(pulled.Signers) != 1 || len(pulled.Receipts) != receipts {
					t.Errorf("pulled %s with %d signers and %d receipts", pulled.Digest, len(pulled.Signers), len(pulled.Receipts))
				}
				_ = pulled.Close()
				if err := b.AddReceipt(schemas.Receipt{Subject: b.Digest, Tool: fmt.Sprint(receipts)}, key); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}
