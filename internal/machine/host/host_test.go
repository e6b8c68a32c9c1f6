package host

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/schemas"
)

type (
	files map[string]string
	// commands maps a command line to its output or its error. Any other is not installed.
	commands map[string]any
)

func fake(goos string, content files, env map[string]string, answers commands) machine {
	tree := fstest.MapFS{}
	for name, text := range content {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return machine{
		goos: cmp.Or(goos, "linux"), files: tree, limit: time.Minute, getenv: func(name string) string { return env[name] },
		run: func(_ context.Context, name string, args ...string) (string, error) {
			switch answer := answers[strings.Join(append([]string{name}, args...), " ")].(type) {
			case string:
				return answer, nil
			case error:
				return "", answer
			}
			return "", errAbsent
		},
	}
}

func runProbes(t *testing.T, m machine, names ...string) schemas.Fingerprint {
	all := append(hardware(), probe{"tools", tools})
	var probes []probe
	for _, name := range names {
		probes = append(probes, all[slices.IndexFunc(all, func(p probe) bool { return p.name == name })])
	}
	return m.fingerprint(t.Context(), probes)
}

func TestSystem(t *testing.T) {
	const release = "NAME=\"Ubuntu\"\nPRETTY_NAME=\"Ubuntu 22.04.3 LTS\"\n"
	for kernel, wsl := range map[string]bool{"5.15.133.1-microsoft-standard-WSL2": true, "4.4.0-19041-Microsoft": true, "6.5.0-1018-azure": false} {
		got := runProbes(t, fake("linux", files{"etc/os-release": release, "proc/sys/kernel/osrelease": kernel + "\n"}, nil, nil), "os").OS
		if want := (schemas.OS{Family: "linux", Arch: runtime.GOARCH, Name: "Ubuntu 22.04.3 LTS", Kernel: kernel, WSL: wsl}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestImage(t *testing.T) {
	for _, c := range []struct {
		name      string
		files     files
		env       map[string]string
		container string
		image     *schemas.Image
	}{
		{name: "bare machine", files: files{"proc/1/cgroup": "0::/init.scope\n"}},
		{name: "docker", files: files{".dockerenv": "", "proc/1/cgroup": "0::/\n"}, container: "docker"},
		{name: "docker by cgroup", files: files{"proc/1/cgroup": "12:memory:/docker/0123abcd\n"}, container: "docker"},
		{name: "kubernetes on docker", files: files{".dockerenv": "", "proc/1/cgroup": "3:cpu:/kubepods/burstable/pod1\n"}, container: "kubernetes"},
		{name: "podman", files: files{"run/.containerenv": ""}, container: "podman"},
		{name: "apptainer", files: files{".singularity.d/runscript": ""}, container: "apptainer"},
		{name: "colab", env: map[string]string{"COLAB_RELEASE_TAG": "release-1"}, image: &schemas.Image{Service: "colab", Version: "release-1", Ref: "us-docker.pkg.dev/colab-images/public/runtime:release-1"}},
		{
			name: "colab with no GPU", env: map[string]string{"COLAB_RELEASE_TAG": "release-1", "COLAB_IMAGE_TYPE": "cpu"},
			image: &schemas.Image{Service: "colab", Version: "release-1", Ref: "us-docker.pkg.dev/colab-images/public/cpu-runtime:release-1"},
		},
		{
			name: "kaggle before colab", files: files{"etc/git_commit": "0123abc\n", "etc/build_date": "20240109-221321\n"},
			env:   map[string]string{"COLAB_RELEASE_TAG": "release-1", "KAGGLE_KERNEL_RUN_TYPE": "Interactive"},
			image: &schemas.Image{Service: "kaggle", Version: "0123abc", Built: "20240109-221321"},
		},
	} {
		if f := runProbes(t, fake("linux", c.files, c.env, nil), "image"); f.Container != c.container || !reflect.DeepEqual(f.Image, c.image) {
			t.Errorf("%s: got %q and %+v, want %q and %+v", c.name, f.Container, f.Image, c.container, c.image)
		}
	}
}

// The outputs follow the tools' formats. They were not recorded from the tools.
func TestTools(t *testing.T) {
	for _, c := range []struct {
		name, goos string
		files      files
		commands   commands
		want       map[string]string
		status     string
	}{
		{
			name: "versions", status: schemas.ProbeOK,
			files: files{"usr/lib/x86_64-linux-gnu/libcudnn.so.8": "", "usr/lib/x86_64-linux-gnu/libcudnn.so.8.9.6": "", "usr/local/cuda/lib64/libcudnn.so.8.9.6": ""},
			commands: commands{
				"gcc --version":   "gcc (Ubuntu 11.4.0-1ubuntu1~22.04) 11.4.0\n",
				"clang --version": "Ubuntu clang version 14.0.0-1ubuntu1.1\n",
				"hipcc --version": "HIP version: 6.0.32830-d62f6a171\nAMD clang version 17.0.0\n",
				"nvcc --version":  "nvcc: NVIDIA (R) Cuda compiler driver\nCuda compilation tools, release 12.2, V12.2.140\n",
			},
			want: map[string]string{"gcc": "11.4.0", "clang": "14.0.0", "hipcc": "6.0.32830", "nvcc": "12.2", "system cudnn": "8.9.6"},
		},
		{name: "a packager's version comes first", commands: commands{"gcc --version": "gcc (crosstool-NG 1.24.0) 9.3.0\n"}, want: map[string]string{"gcc": "9.3.0"}, status: schemas.ProbeOK},
		{
			name: "one is broken", commands: commands{"cmake --version": "cmake version 3.27.9\n", "gcc --version": errors.New("gcc: exit status 1")},
			want: map[string]string{"cmake": "3.27.9"}, status: schemas.ProbeFailed,
		},
		{name: "a Mac without its tools is not asked", goos: "darwin", commands: commands{"gcc --version": "Apple clang version 15.0.0\n"}, status: schemas.ProbeAbsent},
	} {
		if f := runProbes(t, fake(c.goos, c.files, nil, c.commands), "tools"); !maps.Equal(f.Tools, c.want) || f.Probes[0].Status != c.status {
			t.Errorf("%s: got %v and %+v, want %v and %s", c.name, f.Tools, f.Probes, c.want, c.status)
		}
	}
}

func TestOnlyAMissingProgramIsAbsent(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx             context.Context
		program, script string
		want            schemas.Probe
	}{
		{t.Context(), "sh", "echo fine", schemas.Probe{Status: schemas.ProbeOK}},
		{t.Context(), "reprobox-no-such-program", "", schemas.Probe{Status: schemas.ProbeAbsent}},
		{t.Context(), "sh", "echo why; echo more; exit 9", schemas.Probe{Status: schemas.ProbeFailed, Detail: "sh: why"}},
		{t.Context(), "sh", "exit 9", schemas.Probe{Status: schemas.ProbeFailed, Detail: "sh: exit status 9"}},
		{over, "sh", "true", schemas.Probe{Status: schemas.ProbeFailed, Detail: "sh timed out"}},
	} {
		if _, err := run(c.ctx, c.program, "-c", c.script); outcome("", err) != c.want {
			t.Errorf("%s -c %q: got %+v, want %+v", c.program, c.script, outcome("", err), c.want)
		}
	}
}

func TestDevicesGroupsIdenticalCards(t *testing.T) {
	t4, l4 := schemas.Device{Name: "Tesla T4"}, schemas.Device{Name: "NVIDIA L4"}
	if got := Devices(schemas.Fingerprint{Devices: []schemas.Device{t4, l4, t4}}); got != "2 × Tesla T4, NVIDIA L4" {
		t.Errorf("got %q", got)
	}
}

func TestSawGPU(t *testing.T) {
	// TensorFlow before 2.4 lists XLA_GPU for a card that it cannot use.
	for devices, want := range map[string]bool{"": false, "CPU:0": false, "CPU:0 XLA_CPU:0 XLA_GPU:0": false, "CPU:0 GPU:0": true, "TPU:0": true} {
		if got := SawGPU(schemas.Fingerprint{Frameworks: []schemas.Framework{{Devices: strings.Fields(devices)}}}); got != want {
			t.Errorf("SawGPU(%q) = %t", devices, got)
		}
	}
}

func TestAddProcess(t *testing.T) {
	const cudnn, blas = "nvidia/cudnn/lib/libcudnn.so.8", "numpy.libs/libopenblas64_p-r0-0cf96a72.3.23.dev.so"
	session := &journal.Session{Changes: []journal.Change{
		{Cell: 1, JournalProcess: schemas.JournalProcess{Libraries: []string{
			"/env/site-packages/" + cudnn, "/env/site-packages/" + blas, "/env/site-packages/nvidia/cudnn/lib/libcudnn_ops_infer.so.8",
			"/cuda/libcudart.so.11.8.89", "/lib/libcuda.so.535.104.05", "/lib/libc.so.6",
		}}},
		{Cell: 2, JournalProcess: schemas.JournalProcess{Libraries: []string{"/lib/libnccl.so.2"}}},
	}}
	session.Python.Machine = "x86_64"
	f := schemas.Fingerprint{Devices: []schemas.Device{{Name: "Apple M1, 8 cores"}}}
	AddProcess(t.Context(), &f, session, 1, map[string]*site.Dist{"nvidia-cudnn-cu12": {Version: "8.9.2.26", Files: []string{cudnn}}}, launch.Place{})
	want := []schemas.Library{
		{Name: "cudnn", Version: "8.9.2.26", Path: cudnn},
		{Name: "openblas", Path: blas},
		{Name: "cuda", Version: "11.8.89", Path: "/cuda/libcudart.so.11.8.89"},
		{Name: "cuda driver", Version: "535.104.05", Path: "/lib/libcuda.so.535.104.05"},
	}
	if !slices.Equal(f.Libraries, want) || Loaded(f, "cuda") != "11.8.89" || !f.OS.Rosetta {
		t.Errorf("got %+v and Rosetta %t, want %+v", f.Libraries, f.OS.Rosetta, want)
	}
}

func TestATensorShowsThatTorchUsedMetal(t *testing.T) {
	for device, want := range map[string]bool{"mps:0": true, "cpu": false} {
		all := withMetal([]schemas.Framework{{Name: "torch"}}, []schemas.Variable{{Device: device}})
		if got := SawGPU(schemas.Fingerprint{Frameworks: all}); got != want {
			t.Errorf("with a tensor on %s, SawGPU is %t", device, got)
		}
	}
}
