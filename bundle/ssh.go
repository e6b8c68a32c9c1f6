package bundle

import (
	"fmt"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/reprobox/reprobox/schemas"
)

// An SSH signature is over the text of the manifest's digest, as `ssh-keygen -Y sign -n reprobox` makes it.
const (
	sshType      = "application/vnd.reprobox.ssh-signature.v1+json"
	sshNamespace = "reprobox"
)

type sshSignature struct {
	Armored string `json:"signature"`
}

func signSSH(blobs *store, signer ssh.Signer, manifest v1.Descriptor) (v1.Descriptor, error) {
	signature, err := sshsig.Sign(strings.NewReader(manifest.Digest.String()), signer, sshsig.HashSHA512, sshNamespace)
	if err != nil {
		return v1.Descriptor{}, fmt.Errorf("signing with the SSH key: %w", err)
	}
	return addReferrer(blobs, manifest, sshType, sshSignature{string(sshsig.Armor(signature))}, nil)
}

func (b *Bundle) readSSHSignature(referrer v1.Manifest) error {
	var stored sshSignature
	if err := b.blobs.getJSON(referrer.Layers[0], &stored); err != nil {
		return err
	}
	signature, err := sshsig.Unarmor([]byte(stored.Armored))
	if err == nil {
		err = sshsig.Verify(strings.NewReader(b.Digest), signature, signature.PublicKey, signature.HashAlgorithm, sshNamespace)
	}
	if err != nil {
		return damaged("its SSH signature is not valid: %v", err)
	}
	b.addSigner(schemas.Signer{
		ID: ssh.FingerprintSHA256(signature.PublicKey), PublicKey: string(ssh.MarshalAuthorizedKey(signature.PublicKey)),
		Signature: referrer.Layers[0].Digest.String(),
	})
	return nil
}
