package bundle

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/ssh"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/schemas"
)

// Key signs bundles.
type Key struct {
	// SSH, if set, adds a second signature to each bundle, so that the signer can be identified by a published SSH key.
	SSH ssh.Signer

	private *ecdsa.PrivateKey
	public  publicKey
	path    string
}

// LoadKey reads the signing key in a state folder, making one if there is none.
func LoadKey(home string) (*Key, error) {
	key, err := ReadKey(home)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	return loadKey(home, createKey)
}

// ReadKey is like LoadKey, but never creates a key. It returns fs.ErrNotExist if there is none.
func ReadKey(home string) (*Key, error) { return loadKey(home, os.ReadFile) }

func loadKey(home string, read func(path string) ([]byte, error)) (*Key, error) {
	path := filepath.Join(home, "signing-key.pem")
	data, err := read(path)
	if err != nil {
		return nil, hint.Add(fmt.Errorf("getting the signing key: %w", err), "set REPROBOX_HOME to keep the key in another folder")
	}
	var parsed any
	if block, _ := pem.Decode(data); block != nil {
		parsed, _ = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	private, ok := parsed.(*ecdsa.PrivateKey)
	if !ok {
		return nil, hint.Add(fmt.Errorf("%s is not an ECDSA private key in PEM", path), "move the file away to get a new key")
	}
	der, err := x509.MarshalPKIXPublicKey(private.Public())
	return &Key{private: private, public: publicKey{private.Public(), der}, path: path}, err
}

// Describe returns the public key, its ID and the path of the private key.
func (k *Key) Describe() schemas.Key {
	return schemas.Key{ID: k.public.id(), PublicKey: k.public.pem(), Path: k.path}
}

// KeyID returns the signer ID of a public key in PEM or authorized_keys format.
func KeyID(public []byte) (string, error) {
	if key, _, _, _, err := ssh.ParseAuthorizedKey(public); err == nil {
		return ssh.FingerprintSHA256(key), nil
	}
	key, err := parsePublicKey(public)
	return key.id(), err
}

func createKey(path string) ([]byte, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// Two concurrent first runs must end up with the same key.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	if data, err := os.ReadFile(path); err == nil {
		return data, nil
	}
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	data := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	return data, atomicfile.WriteBytes(path, 0o600, data)
}

type publicKey struct {
	key crypto.PublicKey
	der []byte
}

func parsePublicKey(data []byte) (publicKey, error) {
	block, _ := pem.Decode(data)
	if block == nil || block.Type != "PUBLIC KEY" {
		return publicKey{}, errors.New("not a public key (expected the output of `reprobox key` or an SSH .pub file)")
	}
	key, err := x509.ParsePKIXPublicKey(block.Bytes)
	return publicKey{key, block.Bytes}, err
}

func (p publicKey) id() string { return fmt.Sprintf("sha256:%x", sha256.Sum256(p.der)) }

func (p publicKey) pem() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: p.der}))
}
