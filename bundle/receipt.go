package bundle

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/reprobox/reprobox/schemas"
)

// A receipt has its own artifact type and payload type, because cosign treats any signed in-toto statement about a manifest as
// a signature of that manifest.
const receiptType = "application/vnd.reprobox.receipt.v1+json"

// AddReceipt signs a result and adds it to the bundle, whose digest stays as it is.
func (b *Bundle) AddReceipt(receipt schemas.Receipt, key *Key) error {
	if receipt.Subject != b.Digest {
		return fmt.Errorf("the receipt is for %s, but the bundle's digest is %s", receipt.Subject, b.Digest)
	}
	envelope, err := key.seal(receiptType, receipt)
	if err != nil {
		return err
	}
	entry, err := addReferrer(b.blobs, b.top, receiptType, envelope, map[string]string{publicKeyAnnotation: key.public.pem()})
	if err != nil {
		return err
	}
	var referrer v1.Manifest
	if err := b.blobs.getJSON(entry, &referrer); err != nil {
		return err
	}
	b.index.Manifests = append(b.index.Manifests, entry)
	return b.readReceipt(referrer)
}

// Record adds a receipt to a bundle's file or layout folder. It rereads the bundle under a lock, so that concurrent receipts are all kept.
func Record(name string, receipt schemas.Receipt, key *Key) error {
	lock := flock.New(filepath.Join(filepath.Dir(key.path), "record.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	b, err := Open(name)
	if err != nil {
		return err
	}
	defer b.Close()
	if err := b.AddReceipt(receipt, key); err != nil {
		return err
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return b.SaveLayout(name)
	}
	return b.Save(name)
}

func (b *Bundle) readReceipt(referrer v1.Manifest) error {
	var envelope dsse.Envelope
	if err := b.blobs.getJSON(referrer.Layers[0], &envelope); err != nil {
		return err
	}
	var receipt schemas.Receipt
	signer, err := unseal(referrer, envelope, receiptType, &receipt)
	if err != nil {
		return err
	}
	if receipt.Subject != b.Digest {
		return damaged("it holds a receipt for another bundle")
	}
	b.Receipts = append(b.Receipts, schemas.SignedReceipt{Receipt: receipt, Signer: signer})
	return nil
}
