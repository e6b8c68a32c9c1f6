package bundle

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/reprobox/reprobox/schemas"
)

// A signature is a referrer in cosign 3's format. That format does not include the public key, so an annotation carries it.
const (
	sigstoreType        = "application/vnd.dev.sigstore.bundle.v0.3+json"
	statementType       = "application/vnd.in-toto+json"
	signPredicate       = "https://sigstore.dev/cosign/sign/v1"
	publicKeyAnnotation = "dev.reprobox.public-key"
)

type sigstoreBundle struct {
	MediaType string `json:"mediaType"`
	Material  struct {
		PublicKey struct {
			Hint []byte `json:"hint"`
		} `json:"publicKey"`
	} `json:"verificationMaterial"`
	Envelope dsse.Envelope `json:"dsseEnvelope"`
}

type statement struct {
	Type          string    `json:"_type"`
	Subject       []subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     struct{}  `json:"predicate"`
}

type subject struct {
	Digest map[string]string `json:"digest"`
}

// sign adds a manifest's signatures to the store and returns their descriptors.
func sign(blobs *store, key *Key, manifest v1.Descriptor) ([]v1.Descriptor, error) {
	envelope, err := key.seal(statementType, statement{
		Type:          "https://in-toto.io/Statement/v1",
		Subject:       []subject{{Digest: map[string]string{"sha256": manifest.Digest.Hex}}},
		PredicateType: signPredicate,
	})
	if err != nil {
		return nil, err
	}
	signed := sigstoreBundle{MediaType: sigstoreType, Envelope: envelope}
	hint := sha256.Sum256(key.public.der)
	signed.Material.PublicKey.Hint = hint[:]
	signature, err := addReferrer(blobs, manifest, sigstoreType, signed, map[string]string{
		"dev.sigstore.bundle.content":       "dsse-envelope",
		"dev.sigstore.bundle.predicateType": signPredicate,
		publicKeyAnnotation:                 key.public.pem(),
	})
	if err != nil || key.SSH == nil {
		return []v1.Descriptor{signature}, err
	}
	second, err := signSSH(blobs, key.SSH, manifest)
	return []v1.Descriptor{signature, second}, err
}

// seal signs a document as a payload of the given type.
func (k *Key) seal(payloadType string, document any) (dsse.Envelope, error) {
	payload, err := json.Marshal(document)
	if err != nil {
		return dsse.Envelope{}, err
	}
	hash := sha256.Sum256(dsse.PAE(payloadType, payload))
	signature, err := ecdsa.SignASN1(rand.Reader, k.private, hash[:])
	return dsse.Envelope{
		PayloadType: payloadType,
		Payload:     base64.StdEncoding.EncodeToString(payload),
		Signatures:  []dsse.Signature{{Sig: base64.StdEncoding.EncodeToString(signature)}},
	}, err
}

// unseal checks an envelope against the key that its referrer carries, then decodes it.
func unseal(referrer v1.Manifest, envelope dsse.Envelope, payloadType string, document any) (schemas.Signer, error) {
	key, err := parsePublicKey([]byte(referrer.Annotations[publicKeyAnnotation]))
	if err != nil {
		return schemas.Signer{}, damaged("a signature's key cannot be read: %v", err)
	}
	payload, err := envelope.DecodeB64Payload()
	valid := func(s dsse.Signature) bool { return key.verifies(dsse.PAE(payloadType, payload), s.Sig) }
	if err != nil || envelope.PayloadType != payloadType || !slices.ContainsFunc(envelope.Signatures, valid) {
		return schemas.Signer{}, damaged("the signature of key %s is not valid", key.id())
	}
	if err := json.Unmarshal(payload, document); err != nil {
		return schemas.Signer{}, damaged("the payload that key %s signed cannot be read: %v", key.id(), err)
	}
	return schemas.Signer{ID: key.id(), PublicKey: key.pem(), Signature: referrer.Layers[0].Digest.String()}, nil
}

// addReferrer stores a document as the one layer of a referrer, and returns the referrer's descriptor.
func addReferrer(blobs *store, to v1.Descriptor, kind types.MediaType, document any, annotations map[string]string) (v1.Descriptor, error) {
	layer, layerErr := blobs.putJSON(kind, document)
	config, configErr := blobs.putJSON("application/vnd.oci.empty.v1+json", struct{}{})
	if err := errors.Join(layerErr, configErr); err != nil {
		return v1.Descriptor{}, err
	}
	referrer, err := blobs.putJSON(types.OCIManifestSchema1, v1.Manifest{
		SchemaVersion: 2,
		MediaType:     types.OCIManifestSchema1,
		ArtifactType:  string(kind),
		Config:        config,
		Layers:        []v1.Descriptor{layer},
		Subject:       &v1.Descriptor{MediaType: to.MediaType, Size: to.Size, Digest: to.Digest},
		Annotations:   annotations,
	})
	referrer.ArtifactType = string(kind)
	return referrer, err
}

// readSignature adds a referrer's signer. It ignores a referrer that carries no public key, or that is an attestation and not a signature.
func (b *Bundle) readSignature(referrer v1.Manifest) error {
	if _, carried := referrer.Annotations[publicKeyAnnotation]; !carried {
		return nil
	}
	var signed sigstoreBundle
	if err := b.blobs.getJSON(referrer.Layers[0], &signed); err != nil {
		return err
	}
	var claim statement
	signer, err := unseal(referrer, signed.Envelope, statementType, &claim)
	// Unlike cosign, check the predicate: otherwise any signed attestation about a bundle would count as its signature.
	if err != nil || claim.PredicateType != signPredicate {
		return err
	}
	if !slices.ContainsFunc(claim.Subject, func(s subject) bool { return s.Digest["sha256"] == b.top.Digest.Hex }) {
		return damaged("its signature is for other content")
	}
	b.addSigner(signer)
	return nil
}

func (b *Bundle) addSigner(signer schemas.Signer) {
	if !slices.ContainsFunc(b.Signers, func(other schemas.Signer) bool { return other.ID == signer.ID }) {
		b.Signers = append(b.Signers, signer)
	}
}

func (p publicKey) verifies(message []byte, encoded string) bool {
	signature, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return false
	}
	switch key := p.key.(type) {
	case *ecdsa.PublicKey:
		hash := sha256.Sum256(message)
		return ecdsa.VerifyASN1(key, hash[:], signature)
	case ed25519.PublicKey:
		return ed25519.Verify(key, message, signature)
	}
	return false
}
