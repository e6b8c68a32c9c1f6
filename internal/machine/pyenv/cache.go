package pyenv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/schemas"
)

const (
	defaultLimit = 30_000_000_000
	// trashFolder holds what is being removed. It remains only if pruning was interrupted, and the next installation then finishes the job.
	trashFolder = "trash"
)

func (m *Manager) limitFile() string { return filepath.Join(m.cache, "limit") }

func (m *Manager) limit() uint64 {
	text, _ := os.ReadFile(m.limitFile())
	if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		return limit
	}
	return defaultLimit
}

// SetLimit sets the size that the cache is pruned to.
func (m *Manager) SetLimit(bytes uint64) error {
	return errors.Join(os.MkdirAll(m.cache, 0o755), atomicfile.WriteBytes(m.limitFile(), 0o644, fmt.Appendln(nil, bytes)))
}

// Limit sets the cache's limit, and prunes it to that at once.
func (m *Manager) Limit(bytes uint64) (schemas.Cache, error) {
	if err := m.SetLimit(bytes); err != nil {
		return schemas.Cache{}, err
	}
	return m.Prune(nil)
}

// usage measures the cache. Environments are hard links into uv's downloads and the stores, so each
// file is counted once, and its space is freed only when its last link is removed.
type usage struct {
	schemas.Cache
	// ctx cancels measuring and removal, which can take a minute for a full cache on a busy disk.
	ctx    context.Context
	files  map[string][]fileID
	owners map[fileID]int
	sizes  map[fileID]uint64
}

func newUsage(ctx context.Context) *usage {
	return &usage{ctx: ctx, files: map[string][]fileID{}, owners: map[fileID]int{}, sizes: map[fileID]uint64{}}
}

func (u *usage) add(dir string) (bytes uint64) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return u.ctx.Err() // another process may be removing it
		}
		if info, err := entry.Info(); err == nil {
			id := identify(path, info)
			u.owners[id]++
			if u.owners[id] == 1 {
				u.sizes[id] = uint64(info.Size())
				u.Bytes += u.sizes[id]
			}
			u.files[dir] = append(u.files[dir], id)
			bytes += u.sizes[id]
		}
		return nil
	})
	return bytes
}

func sizeOf(dir string) uint64 { return newUsage(context.Background()).add(dir) }

func (u *usage) remove(dir string) (bool, error) {
	if err := u.ctx.Err(); err != nil {
		return false, err
	}
	removed, err := removeIdle(dir, filepath.Join(u.Path, trashFolder))
	if removed && err == nil {
		for _, id := range u.files[dir] {
			u.owners[id]--
			if u.owners[id] == 0 {
				u.Bytes -= u.sizes[id]
				u.FreedBytes += u.sizes[id]
			}
		}
	}
	return removed, err
}

// sharedFolders returns uv's downloads and the stores. Environments link to their files, but keep working if they are removed.
func (m *Manager) sharedFolders() []string {
	folders := []string{filepath.Join(m.cache, "uv")}
	entries, _ := os.ReadDir(m.stores())
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(m.stores(), entry.Name()))
		}
	}
	return folders
}

func (m *Manager) usage(ctx context.Context) *usage {
	u := newUsage(ctx)
	u.Cache = schemas.Cache{Path: m.cache, LimitBytes: m.limit(), Environments: []schemas.CachedEnvironment{}}
	for _, dir := range m.sharedFolders() {
		u.add(dir)
	}
	entries, _ := os.ReadDir(filepath.Join(m.cache, "envs"))
	for _, entry := range entries {
		if dir := filepath.Join(m.cache, "envs", entry.Name()); entry.IsDir() {
			pins, _ := os.ReadFile(filepath.Join(dir, pinsFile))
			env := schemas.CachedEnvironment{Path: dir, Bytes: u.add(dir), Packages: parsePins(string(pins)).Versions()}
			ref, _ := os.ReadFile(filepath.Join(dir, refFile))
			env.Image = string(ref)
			if info, err := os.Stat(filepath.Join(dir, pinsFile)); err == nil {
				env.Used = info.ModTime().UTC().Truncate(time.Millisecond)
			}
			u.Environments = append(u.Environments, env)
		}
	}
	slices.SortFunc(u.Environments, func(a, b schemas.CachedEnvironment) int { return a.Used.Compare(b.Used) })
	return u
}

// Usage describes the cache.
func (m *Manager) Usage() schemas.Cache { return m.usage(context.Background()).Cache }

// Prune shrinks the cache to a size, or to its limit if size is nil. It first removes the downloads and the
// stores, which environments do not need, and then the least recently used environments. Anything in use is kept.
func (m *Manager) Prune(size *uint64) (schemas.Cache, error) {
	u := m.usage(context.Background())
	if size == nil {
		size = &u.LimitBytes
	}
	return m.prune(u, *size)
}

func (m *Manager) prune(u *usage, size uint64) (schemas.Cache, error) {
	trash := filepath.Join(m.cache, trashFolder)
	errs := []error{os.MkdirAll(trash, 0o755)}
	for _, dir := range m.sharedFolders() {
		if u.Bytes > size {
			_, err := u.remove(dir)
			errs = append(errs, err)
		}
	}
	kept := []schemas.CachedEnvironment{}
	for _, env := range u.Environments {
		unfinished := env.Used.IsZero()
		if u.Bytes > size || size == 0 || unfinished {
			removed, err := u.remove(env.Path)
			errs = append(errs, err)
			if removed {
				continue
			}
		}
		kept = append(kept, env)
	}
	u.Environments = kept
	if u.ctx.Err() == nil {
		m.startTally(u.Bytes)
	}
	return u.Cache, errors.Join(append(errs, removeAll(u.ctx, trash))...)
}

// Trim keeps the cache within its limit, if this Manager has added to it since the last call. It prunes to
// well below the limit. Otherwise a full cache would be measured, and lose its downloads, after every command.
func (m *Manager) Trim(ctx context.Context) {
	m.releaseCacheDirs()
	if !m.built.Swap(false) {
		return
	}
	if most, known := m.tally(); known && most <= m.limit() {
		return
	}
	m.measureAndTrim(ctx)
}

func (m *Manager) measureAndTrim(ctx context.Context) {
	u := m.usage(ctx)
	size := u.LimitBytes
	if u.Bytes > size {
		size -= size / 3
	}
	_, _ = m.prune(u, size) // `reprobox cache prune` reports any error
}

// trimDuringSearch keeps the cache near its limit during a long search. It relies on the disk's free
// space, because the tally counts shared files many times.
func (m *Manager) trimDuringSearch(ctx context.Context, free func() uint64) {
	const leastWorthMeasuring = 1 << 30
	before, now := m.freeBefore.Load(), free()
	_, err := os.Stat(filepath.Join(m.cache, trashFolder))
	if isDue := before == 0 && err == nil; isDue || before > now+max(m.limit()/3, leastWorthMeasuring) {
		m.measureAndTrim(ctx)
		m.freeBefore.Store(free())
	} else if now > before {
		m.freeBefore.Store(now)
	}
}

func (m *Manager) freeBytes() uint64 {
	if usage, err := disk.Usage(m.cache); err == nil {
		return usage.Free
	}
	return 0
}

// retryIfDiskFull runs a step. If the disk fills up, it prunes half of the cache and retries once. A single
// search of torch's releases can fill a disk.
func (m *Manager) retryIfDiskFull(ctx context.Context, step func() error) error {
	isFull := func(err error) bool {
		return err != nil && strings.Contains(strings.ToLower(err.Error()), "no space left on device")
	}
	m.trimDuringSearch(ctx, m.freeBytes)
	if err := step(); !isFull(err) {
		return err
	}
	m.progress("the disk is full; pruning the cache")
	u := m.usage(ctx)
	_, _ = m.prune(u, u.Bytes/2) // the retry fails if this was not enough
	err := step()
	if isFull(err) {
		return hint.Add(fmt.Errorf("the disk that holds %s is full: %w", m.cache, err), "free some disk space, or set REPROBOX_CACHE to move the cache")
	}
	return err
}
