package source

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

// PublishedKeys returns the SSH keys of a signer such as github:USER, as authorized_keys lines without line endings.
// A user with no keys is not an error.
func PublishedKeys(ctx context.Context, signer string) ([]string, error) {
	user, ok := strings.CutPrefix(signer, "github:")
	if !ok || user == "" || strings.Trim(strings.ToLower(user), "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return nil, fmt.Errorf("the signer %q is not of the form github:USER", signer)
	}
	published, err := tracker.GitHubKeys(ctx, user)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, text := range published {
		// Skip key types that cannot be parsed: no signature that reprobox has verified can come from such a key.
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)); err == nil {
			lines = append(lines, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))))
		}
	}
	return lines, nil
}
