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
	"github.com/reprobox/reprobox/internal/base/hint"
)

// SigningKey returns OwnKey, plus an SSH key for a second signature if the argument or REPROBOX_SSH_KEY names one: a private
// key file, the .pub file of a key in ssh-agent, or "agent" for the agent's first key.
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
		return nil, errors.New("it needs ssh-agent, but no agent is listening on SSH_AUTH_SOCK")
	}
	signers, err := agent.NewClient(conn).Signers()
	for _, signer := range signers {
		if wanted == nil || bytes.Equal(signer.PublicKey().Marshal(), wanted.Marshal()) {
			return signer, nil
		}
	}
	_ = conn.Close()
	return nil, cmp.Or(err, hint.Add(errors.New("ssh-agent does not have this key"), "run ssh-add"))
}
