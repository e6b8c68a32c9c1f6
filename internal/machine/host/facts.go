package host

import (
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// Facts are the ways in which two machines are compared.
var Facts = []struct {
	Kind, Name string
	Of         func(schemas.Fingerprint) string
}{
	{"hardware", "GPU", Devices},
	{"hardware", "CPU", func(f schemas.Fingerprint) string { return f.CPU.Model }},
	{"hardware", "architecture", func(f schemas.Fingerprint) string { return f.OS.Arch }},
	{"system", "OS", func(f schemas.Fingerprint) string { return f.OS.Name }},
	{"system", "libc", func(f schemas.Fingerprint) string { return f.OS.Libc }},
	{"system", "Python", func(f schemas.Fingerprint) string { return f.Python.Version }},
	{"system", "NVIDIA driver", func(f schemas.Fingerprint) string { return f.Driver.NVIDIA }},
	{"system", "AMD driver", func(f schemas.Fingerprint) string { return f.Driver.AMD }},
	{"system", "CUDA", func(f schemas.Fingerprint) string { return Loaded(f, "cuda") }},
	{"system", "cuDNN", func(f schemas.Fingerprint) string { return Loaded(f, "cudnn") }},
	{"system", "image", func(f schemas.Fingerprint) string {
		if f.Image == nil {
			return ""
		}
		return strings.TrimSpace(f.Image.Service + " " + f.Image.Version)
	}},
}
