package report

import (
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func TestEachFormHasTheLayoutThatItAsksFor(t *testing.T) {
	var s Subject
	s.Cells, s.Failure.Cell = []schemas.Cell{{}}, 1
	s.Packages = []schemas.Package{{Name: "numpy", Version: "2.1.0"}, {Name: "torch", Version: "2.6.0+cu124"}, {Name: "jaxlib", Version: "0.5.1"}}
	s.Fingerprint.Devices = []schemas.Device{{Name: "Tesla T4", MemoryBytes: 15 << 30}}
	s.Fingerprint.Frameworks = []schemas.Framework{{Name: "torch", BuiltCUDA: "12.4", Devices: []string{"CPU:0", "GPU:0"}}}
	for form, wanted := range map[string][]string{
		"pytorch":    {"PyTorch version: 2.6.0+cu124\n", "CUDA used to build PyTorch: 12.4\n", "Is CUDA available: True\n", "\nGPU 0: Tesla T4, 15 GiB\n", "[pip3] numpy==2.1.0\n"},
		"jax":        {"\njaxlib: 0.5.1\nnumpy:  2.1.0\n", "device info: Not recorded"},
		"tensorflow": {"### GPU model and memory\n\n```\nTesla T4, 15 GiB\n"},
	} {
		document, err := Whole(s, form)
		for _, part := range wanted {
			if text := document.Markup("markdown", 0); err != nil || !strings.Contains(text, part) {
				t.Errorf("%s lacks %q (%v):\n%s", form, part, err, text)
			}
		}
	}
}
