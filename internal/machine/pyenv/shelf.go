package pyenv

import (
	"context"
	"os"
	"path/filepath"
)

// Shelf returns a cache directory for files that can be downloaded or built again. No process prunes it until this one calls Trim.
func (m *Manager) Shelf(ctx context.Context, name string) (string, error) {
	dir := filepath.Join(m.stores(), name)
	m.shelving.Lock()
	defer m.shelving.Unlock()
	if m.shelves[dir] != nil {
		return dir, nil
	}
	release, err := share(ctx, dir)
	if err != nil {
		return "", err
	}
	m.shelves[dir] = release
	return dir, os.MkdirAll(dir, 0o700)
}

func (m *Manager) releaseShelves() {
	m.shelving.Lock()
	defer m.shelving.Unlock()
	for _, release := range m.shelves {
		release()
	}
	clear(m.shelves)
}
