package pyenv

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/reprobox/reprobox/internal/base/hint"
)

// lock takes an exclusive lock on a folder of the cache. lockShared only prevents pruning.
func lock(ctx context.Context, dir string) (func(), error) {
	return acquire(ctx, dir, (*flock.Flock).TryLockContext)
}

func lockShared(ctx context.Context, dir string) (func(), error) {
	return acquire(ctx, dir, (*flock.Flock).TryRLockContext)
}

func acquire(ctx context.Context, dir string, take func(*flock.Flock, context.Context, time.Duration) (bool, error)) (func(), error) {
	file := flock.New(dir + ".lock")
	err := os.MkdirAll(filepath.Dir(dir), 0o755)
	if err == nil {
		_, err = take(file, ctx, 10*time.Millisecond)
	}
	if err != nil {
		return nil, cacheError(err)
	}
	return func() { _ = file.Close() }, nil
}

func cacheError(err error) error {
	return hint.Add(fmt.Errorf("using the cache: %w", err), "set REPROBOX_CACHE to move the cache")
}

// removeIdle moves a folder of the cache into the trash, unless a process is using it. A rename cannot leave a half-removed folder behind.
func removeIdle(dir, trash string) (bool, error) {
	file := flock.New(dir + ".lock")
	defer file.Close()
	if free, err := file.TryLock(); err != nil || !free {
		return false, err
	}
	err := os.Rename(dir, filepath.Join(trash, rand.Text()))
	if errors.Is(err, os.ErrNotExist) {
		return true, nil
	} else if err != nil { // it may be on another disk
		_ = os.Remove(filepath.Join(dir, pinsFile)) // first, so that a kill leaves nothing that looks complete
		return true, os.RemoveAll(dir)
	}
	return true, nil
}

// removeAll is like os.RemoveAll, but returns as soon as the context ends.
func removeAll(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- os.RemoveAll(dir) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
