package conda

import (
	"fmt"
	"slices"
	"testing"
)

func TestFilesAreMergedAsMicromambaDoes(t *testing.T) {
	merged := map[string]any{}
	for _, text := range []string{"channels: [a]\nssl_verify: false\nchannels: [b]\nalways_copy: true", "", "# nothing", "channels: [c]\nssl_verify: true"} {
		if err := mergeFile(merged, text); err != nil {
			t.Fatal(err)
		}
	}
	if got := fmt.Sprint(merged); got != "map[channels:[a c] ssl_verify:false]" {
		t.Error(got)
	}
}

func TestAVariableThatTheSettingsNameIsKept(t *testing.T) {
	t.Setenv("CONDA_TOKEN", "x")
	t.Setenv("CONDA_SUBDIR", "osx-64")
	got := Micromamba{Settings: "channels: ['https://mirror.invalid/t/${CONDA_TOKEN}/main']"}.environment()
	if !slices.Contains(got, "CONDA_TOKEN=x") || slices.Contains(got, "CONDA_SUBDIR=osx-64") {
		t.Error("CONDA_TOKEN must be kept, and CONDA_SUBDIR must be removed")
	}
}
