package local

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial/builder"
)

// resolvingOnce is an Installer that resolves each request only once. All runs of a trial then use the
// same environment, and only the first waits for the network.
type resolvingOnce struct {
	builder.Installer
	// resolutions maps requests to their *resolution.
	resolutions *sync.Map
}

type resolution struct {
	mutex sync.Mutex
	pins  pyenv.Pins
}

func (r resolvingOnce) Resolve(ctx context.Context, python *pyenv.Interpreter, request pyenv.Request) (pyenv.Pins, error) {
	key, err := json.Marshal([]any{python.Executable, request})
	if err != nil {
		return nil, err
	}
	entry, _ := r.resolutions.LoadOrStore(string(key), &resolution{})
	known := entry.(*resolution)
	known.mutex.Lock()
	defer known.mutex.Unlock()
	if known.pins != nil {
		return maps.Clone(known.pins), nil
	}
	pins, err := r.Installer.Resolve(ctx, python, request)
	if err == nil && !hasNamedWheel(pins) {
		known.pins = maps.Clone(pins)
	}
	return pins, err
}

// hasNamedWheel reports whether pins has a local wheel, which a maintainer may rebuild under the same name with different requirements.
func hasNamedWheel(pins pyenv.Pins) bool {
	for _, pin := range pins {
		if strings.HasPrefix(pin.URL, "file:") && !pin.Built {
			return true
		}
	}
	return false
}
