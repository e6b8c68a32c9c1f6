// Package dirstest keeps tests out of the user's own state and cache.
package dirstest

import (
	"log"
	"os"
	"testing"
)

// Run runs a package's tests with folders of their own.
func Run(m *testing.M) {
	folder, err := os.MkdirTemp("", "reprobox-test-")
	for _, name := range []string{"REPROBOX_HOME", "REPROBOX_CACHE"} {
		if err == nil {
			err = os.Setenv(name, folder)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	m.Run()
}
