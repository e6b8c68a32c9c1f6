package pyenv

import (
	"context"
	"os"
	"path/filepath"
)

// CacheDir returns a cache directory for files that can be downloaded or built again. No process prunes it until this one calls Trim.
func (m *Manager) CacheDir(ctx context.Context, name string) (string, error) {
	dir := filepath.Join(m.stores(), name)
	m.cacheDirsMutex.Lock()
	defer m.cacheDirsMutex.Unlock()
	if m.cacheDirs[dir] != nil {
		return dir, nil
	}
	release, err := lockShared(ctx, dir)
	if err != nil {
		return "", err
	}
	m.cacheDirs[dir] = release
	return dir, os.MkdirAll(dir, 0o700)
}

func (m *Manager) releaseCacheDirs() {
	m.cacheDirsMutex.Lock()
	defer m.cacheDirsMutex.Unlock()
	for _, release := range m.cacheDirs {
		release()
	}
	clear(m.cacheDirs)
}
