package pyenv

import (
	"context"
	"os"
	"path/filepath"
)

// Shelf returns a folder of the cache for things that can be fetched or made again. No process prunes it before this one's Trim.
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
