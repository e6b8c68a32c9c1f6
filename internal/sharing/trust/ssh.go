package trust

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/reprobox/reprobox/bundle"
)

// SigningKey is OwnKey, with an SSH key to sign beside it if the argument or REPROBOX_SSH_KEY names
// one: a private key's file, the .pub file of a key in the agent, or "agent" for its first key.
func SigningKey(sshKey string) (*bundle.Key, error) {
	sshKey = cmp.Or(sshKey, os.Getenv("REPROBOX_SSH_KEY"))
	key, err := OwnKey()
	if err != nil || sshKey == "" {
		return key, err
	}
	if key.SSH, err = sshSigner(sshKey); err != nil {
		return nil, fmt.Errorf("the SSH key %s: %w", sshKey, err)
	}
	return key, nil
}

func sshSigner(name string) (ssh.Signer, error) {
	if name == "agent" {
		return fromAgent(nil)
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(data); err == nil {
		return fromAgent(public)
	}
	signer, err := ssh.ParsePrivateKey(data)
	// A notebook has no way to ask for a passphrase.
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil {
		return fromAgent(locked.PublicKey)
	}
	return signer, err
}

// fromAgent leaves its connection open, since signing needs it.
func fromAgent(wanted ssh.PublicKey) (ssh.Signer, error) {
	conn, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil, errors.New("it needs ssh-agent, and SSH_AUTH_SOCK leads to none")
	}
	signers, err := agent.NewClient(conn).Signers()
	for _, signer := range signers {
		if wanted == nil || bytes.Equal(signer.PublicKey().Marshal(), wanted.Marshal()) {
			return signer, nil
		}
	}
	_ = conn.Close()
	return nil, cmp.Or(err, errors.New("ssh-agent does not hold it; run ssh-add"))
}
