package pyenv

import (
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// This file checks that uv did what was requested, and that cached environments have not changed since they were built.

// checkResolved makes sure that pins meet a request.
func checkResolved(pins Pins, request Request) error {
	var replaced []string
	for i, text := range slices.Concat(request.Overrides, request.Requirements) {
		wanted, ok := pep508.Parse(text)
		if !ok || slices.Contains(replaced, wanted.Name) {
			continue
		}
		if i < len(request.Overrides) {
			replaced = append(replaced, wanted.Name)
		}
		if version := pins[wanted.Name].Version; version != "" && wanted.Marker.String() == "" && !wanted.Allows(version) && !wanted.Allows(pep440.Public(version)) {
			return fmt.Errorf("uv chose %s %s, but %s was requested", wanted.Name, version, text)
		}
	}
	return nil
}

func (e *Env) metadataFolders() []string {
	entries, _ := os.ReadDir(e.Site())
	var folders []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".dist-info" {
			folders = append(folders, entry.Name())
		}
	}
	return folders
}

// compareInstalled makes sure that the environment has its pins, and nothing else.
func (e *Env) compareInstalled() error {
	if _, err := os.Stat(e.Python); err != nil || e.isConda {
		return err
	}
	installed := map[string]string{}
	for _, folder := range e.metadataFolders() {
		name, version := site.SplitMetadataName(folder)
		installed[name] = version
		if _, planned := e.Pins[name]; !planned {
			return fmt.Errorf("it has %s %s, which was not planned", name, version)
		}
	}
	for name, pin := range e.Pins {
		version, has := installed[name]
		if !has {
			return fmt.Errorf("it is missing %s %s", name, pin.Version)
		}
		if pin.Version != "" && !pep440.Same(pep440.Public(version), pep440.Public(pin.Version)) {
			return fmt.Errorf("it has %s %s, but %s was planned", name, version, pin.Version)
		}
	}
	return nil
}

// Intact returns an error if the environment is no longer the one that was built, as after a run during which the cache was deleted.
func (e *Env) Intact() error {
	_, err := os.Stat(filepath.Join(e.Dir, pinsFile))
	if err == nil {
		err = e.compareInstalled()
	}
	if err != nil {
		return e.Discard(err)
	}
	return nil
}

// Discard makes the next run rebuild the environment, and returns an error that explains why.
func (e *Env) Discard(why error) error {
	_ = os.Remove(filepath.Join(e.Dir, pinsFile))
	return hint.Add(fmt.Errorf("the run is invalid, because the cached environment was deleted or damaged: %w", why), "try again; the next run rebuilds the environment")
}

// Audit is like Intact, but checks the code files of every package. It is for a run that has failed in an unexpected way.
func (e *Env) Audit(ctx context.Context) error {
	if e.isConda {
		return nil
	}
	for _, folder := range e.metadataFolders() {
		if err := e.auditPackage(folder); err != nil {
			// The files are hard links, so uv's copy is damaged too.
			name, _ := site.SplitMetadataName(folder)
			_, _ = e.manager.uv(ctx, "", "cache", "clean", name)
			return e.Discard(err)
		}
	}
	return nil
}

func (e *Env) auditPackage(folder string) error {
	file, err := os.Open(filepath.Join(e.Site(), folder, "RECORD"))
	if err != nil {
		return err
	}
	defer file.Close()
	installed, err := file.Stat()
	if err != nil {
		return err
	}
	rows, _ := csv.NewReader(file).ReadAll() // errors in a wheel's own RECORD are not damage
	for _, row := range rows {
		size, err := strconv.ParseInt(row[len(row)-1], 10, 64)
		if ending := filepath.Ext(row[0]); err != nil || ending != ".py" && ending != ".so" && ending != ".pyd" {
			continue
		}
		info, err := os.Stat(filepath.Join(e.Site(), row[0]))
		if err != nil {
			return err
		}
		// Two packages may install the same file, so a different size alone does not show damage.
		if info.Size() != size && info.ModTime().After(installed.ModTime()) {
			return fmt.Errorf("%s has changed", row[0])
		}
	}
	return nil
}
