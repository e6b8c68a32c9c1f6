package redact

import (
	"os"
	"os/user"
	"path/filepath"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
)

// Here returns a Masker for this user and machine, which knows the secrets in the environment.
func Here() *Masker {
	id := Identity{Users: []string{os.Getenv("USER"), os.Getenv("LOGNAME"), os.Getenv("USERNAME"), os.Getenv("JUPYTERHUB_USER")}}
	id.Home, _ = os.UserHomeDir()
	id.Host, _ = os.Hostname()
	if account, err := user.Current(); err == nil {
		id.Users = append(id.Users, filepath.Base(account.Username)) // DOMAIN\name on Windows
	}
	if parent := filepath.Base(filepath.Dir(id.Home)); parent == "home" || parent == "Users" {
		id.Users = append(id.Users, filepath.Base(id.Home))
	}
	masker := New(id)
	masker.LearnEnvironment(envvars.Map(os.Environ()))
	return masker
}
