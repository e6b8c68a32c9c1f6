package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

// A fact is one thing that is true of a case.
type fact func(*Facts)

type example struct {
	name    string
	failure string // Type: message
	facts   []fact
	// ids lists every diagnosis that is expected, and contains must appear somewhere in their text.
	ids, contains string
}

func given(facts ...fact) []fact { return facts }

func check(t *testing.T, examples []example) {
	for _, c := range examples {
		t.Run(c.name, func(t *testing.T) {
			facts := Facts{Description: &schemas.Description{}}
			facts.Failure.Kind = schemas.Exception
			facts.Failure.Type, facts.Failure.Message, _ = strings.Cut(c.failure, ": ")
			if strings.HasPrefix(c.failure, "SIG") {
				facts.Failure.Kind = schemas.Death
			}
			for _, add := range c.facts {
				add(&facts)
			}
			found := Run(facts)
			var ids []string
			for _, d := range found {
				ids = append(ids, d.ID)
				if len(d.Evidence) == 0 || d.Next == "" {
					t.Errorf("%s has no evidence or no next step: %+v", d.ID, d)
				}
			}
			if !slices.Equal(ids, strings.Fields(c.ids)) || !strings.Contains(fmt.Sprint(found), c.contains) {
				t.Errorf("got %+v, want [%s] containing %q", found, c.ids, c.contains)
			}
		})
	}
}

func logs(text string) fact { return func(f *Facts) { f.Logs = text } }

func in(file string) fact {
	return func(f *Facts) { f.Failure.Frames = append(f.Failure.Frames, schemas.Frame{File: file}) }
}

func has(p schemas.Package) fact { return func(f *Facts) { f.Packages = append(f.Packages, p) } }

func imported(name, version string) fact {
	return has(schemas.Package{Name: name, Version: version, Use: schemas.Imported, Modules: []string{name}})
}

func TestOutOfMemory(t *testing.T) {
	const id, torchOOM = "out-of-memory", "OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB (GPU 0; 14.75 GiB total capacity)"
	const tfOOM = "ResourceExhaustedError: OOM when allocating tensor with shape[65536,65536] and type float on /job:localhost/replica:0/task:0/device:"
	check(t, []example{
		{"torch", torchOOM, given(t4), id, "total GPU memory is 15.0 GiB"},
		{"torch, with the card unknown", torchOOM, given(probeFailed("no answer in 5s")), id, "ran out of GPU memory"},
		{"TensorFlow on a GPU", tfOOM + "GPU:0 by allocator GPU_0_bfc", given(t4), id, "GPU memory"},
		{"TensorFlow on the CPU", tfOOM + "CPU:0 by allocator cpu", given(t4), id, "main memory"},
		{"JAX with a GPU", "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8589934592 bytes.", given(t4), id, "GPU memory"},
		{"JAX without", "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory allocating 8589934592 bytes.", nil, id, "main memory"},
		{"numpy", "_ArrayMemoryError: Unable to allocate 74.5 GiB for an array with shape (100000, 100000) and data type float64", given(t4), id, "main memory"},
		{"a word that holds a backend's name", "MemoryError: reading TIMESTAMPS", given(t4), id, "main memory"},
		{"the killer", "SIGKILL: killed by SIGKILL", given(func(f *Facts) { f.OOMKilled = true }), id, "out-of-memory killer"},
		{"a cause", "RuntimeError: step failed", given(func(f *Facts) { f.Failure.Causes = []schemas.Cause{{Type: "MemoryError"}} }), id, "main memory"},
		{"only killed", "SIGKILL: killed by SIGKILL", nil, "", ""},
		{"thread-local storage", "ImportError: libgomp.so.1: cannot allocate memory in static TLS block", nil, "", ""},
		{"too many files", "ResourceExhaustedError: data.tfrecord; Too many open files", nil, "", ""},
		{"survived", "KeyError: 'label'", given(t4, logs("Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.1GiB")), "", ""},
	})
}

func TestNumpyABI(t *testing.T) {
	const id, changed = "numpy-abi", "ValueError: numpy.dtype size changed, may indicate binary incompatibility. Expected 96 from C header, got 88 from PyObject"
	warned := logs("A module that was compiled using NumPy 1.x cannot be run in\nNumPy 2.0.0 as it may crash.")
	numpy2 := imported("numpy", "2.0.0")
	check(t, []example{
		{"names the package", changed, given(numpy2, imported("pandas", "2.0.3"), in("pandas/__init__.py"), in("interval.pyx")), id, "pandas 2.0.3 was built for a different version of numpy"},
		{"numpy too old", "RuntimeError: module compiled against API version 0x10 but this version of numpy is 0xe", given(imported("numpy", "1.21.6")), id, "Upgrade numpy"},
		{"the reason is in the log", "RuntimeError: Numpy is not available", given(numpy2, warned), id, "numpy<2"},
		{"a warning that did no harm", "KeyError: 'label'", given(numpy2, warned), "", ""},
		{"another import error", "ImportError: cannot import name 'interp' from 'scipy'", given(numpy2), "", ""},
	})
}

func TestKerasMismatch(t *testing.T) {
	const id, failure = "keras-mismatch", "ModuleNotFoundError: No module named 'keras.engine'"
	pair := func(tf, keras string, more ...fact) []fact {
		return append(more, imported("tensorflow", tf), imported("keras", keras))
	}
	onTorch := framework(schemas.Framework{Name: "keras", Details: map[string]string{"backend": "torch"}})
	check(t, []example{
		{"older Keras", failure, pair("2.13.0", "2.12.0"), id, "keras==2.13.*"},
		{"Keras 3 too early", failure, pair("2.15.0.post1", "3.0.5"), id, "keras==2.15.*"},
		{"Keras 2 too late", failure, pair("2.16.1", "2.15.0"), id, "keras>=3"},
		{"tf-keras", "AttributeError: register_load_context_function", pair("2.16.1", "3.3.3", imported("tf-keras", "2.15.1"), in("tf_keras/__init__.py")), id, "tf-keras==2.16.*"},
		{"matching versions", failure, pair("2.13.0", "2.13.1"), "", ""},
		{"matching versions with Keras 3", failure, pair("2.16.1", "3.3.3"), "", ""},
		{"before the split", failure, pair("2.4.1", "2.3.1"), "", ""},
		{"another backend", failure, pair("2.15.0", "3.0.5", onTorch), "", ""},
		{"not about Keras", "KeyError: 'label'", pair("2.13.0", "2.12.0", in("pandas/core/frame.py")), "", ""},
	})
}

func TestStaleImport(t *testing.T) {
	const id, failure = "stale-import", "ImportError: cannot import name 'is_directory'"
	changed := func(use string) fact {
		return has(schemas.Package{Name: "pillow", Version: "9.0.0", Installed: "10.1.0", Use: use, Modules: []string{"PIL"}})
	}
	check(t, []example{
		{"imported", failure, given(changed(schemas.Imported)), id, "pillow 9.0.0 was imported, and 10.1.0 is now on disk"},
		{"a dependency in the traceback", failure, given(changed(schemas.Dependency), in("PIL/ImageFont.py")), id, "Restart"},
		{"a dependency elsewhere", failure, given(changed(schemas.Dependency), in("pandas/io/common.py")), "", ""},
		{"unchanged", failure, given(imported("pillow", "9.0.0"), in("PIL/ImageFont.py")), "", ""},
	})
}

func TestMetalCheck(t *testing.T) {
	const failure = "SIGABRT: F tensorflow/core/framework/tensor.cc:681] Check failed: IsAligned() ptr = 0x17d8c5a20"
	mac := func(f *Facts) { f.Fingerprint.OS.Family = "darwin" }
	tf, metal := imported("tensorflow-macos", "2.9.0"), has(schemas.Package{Name: "tensorflow-metal", Version: "0.5.0"})
	check(t, []example{
		{"fatal check", failure, given(mac, tf, metal), "metal-check", "tensorflow-metal 0.5.0"},
		{"no plugin", failure, given(mac, tf), "", ""},
		{"TensorFlow not in use", failure, given(mac, metal), "", ""},
		{"no check", "SIGSEGV: Segmentation fault", given(mac, tf, metal), "", ""},
		{"an exception", "XGBoostError: Check failed: label.size() == n", given(mac, tf, metal), "", ""},
	})
}
