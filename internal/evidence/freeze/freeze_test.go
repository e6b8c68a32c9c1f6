package freeze

import (
	"maps"
	"testing"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
)

var forms = map[string]string{
	"pip freeze":   "# frozen\nTensorflow_CPU==2.13.1\ntorch == 2.1.0+cu118  # ours\n-e git+https://example.org/x#egg=x\nlocal @ file:///croot/local_1/work\n",
	"pip-compile":  "--index-url https://example.org\ntensorflow-cpu[and-cuda]==2.13.1 \\\n    --hash=sha256:00\n    # via x\ntorch==2.1.0+cu118; python_version > '3'\n",
	"a wheel":      "tensorflow.cpu===2.13.1\ntorch @ https://example.org/torch-2.1.0%2Bcu118-cp310-cp310-linux_x86_64.whl#sha256=00\n",
	"pip list":     "Package        Version\n-------------- -------\ntensorflow-cpu 2.13.1\ntorch          2.1.0+cu118  /src\n\n[notice] A new release of pip is available: 23 -> 24\n",
	"as JSON":      `[{"name": "tensorflow_cpu", "version": "2.13.1"}, {"name": "torch", "version": "2.1.0+cu118"}]`,
	"conda list":   "# Name  Version  Build  Channel\npython 3.10.13 h955_0\npytorch 2.1.0+cu118 py3.10 pytorch\n_mutex 0.1 main\ntensorflow-cpu 2.13.1 pypi_0 pypi\n",
	"conda export": "name: base\nchannels:\n  - defaults\ndependencies:\n  - conda-forge::pytorch=2.1.0+cu118=py3\n  - pip:\n    - tensorflow-cpu==2.13.1\n",
}

func TestEveryFormGivesTheSamePackages(t *testing.T) {
	want := map[string]string{"tensorflow-cpu": "2.13.1", "torch": "2.1.0+cu118"}
	for name, text := range forms {
		if env, err := Parse(text); err != nil || !maps.Equal(env.Packages, want) {
			t.Errorf("%s: got %v, %v", name, env.Packages, err)
		}
	}
	if _, err := Parse("numpy>=1.22\npandas\n"); err == nil {
		t.Error("loose requirements pass for a freeze")
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range forms {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		env, _ := Parse(text)
		for name, version := range env.Packages {
			if !pep508.Pinnable(name, version) {
				t.Fatalf("%q %q would reach the installer", name, version)
			}
		}
	})
}
