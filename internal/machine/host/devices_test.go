package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

// The fixtures follow the vendors' formats. They were not recorded from hardware.
const (
	query    = "nvidia-smi --query-gpu=index,name,memory.total,driver_version,compute_cap --format=csv,noheader"
	oldQuery = "nvidia-smi --query-gpu=index,name,memory.total,driver_version --format=csv,noheader"
	rocmSMI  = "rocm-smi --showproductname --showmeminfo vram --showdriverversion --json"
	profiler = "system_profiler -json SPDisplaysDataType"

	closedModule = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug 19 01:15:15 UTC 2023\nGCC version:  gcc version 11.4.0\n"
	openModule   = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.144  Release Build\nGCC version:  gcc version 13.3.0\n"
	information  = "Model: \t\t Tesla T4\nIRQ:   \t\t 35\nGPU UUID: \t GPU-private\nVideo BIOS: \t 90.04.96.00.01\n"
	displays     = `{"SPDisplaysDataType" : [{"_name" : "Apple M1", "spdisplays_mtlgpufamilysupport" : "spdisplays_metal3",
		"spdisplays_ndrvs" : [{"_name" : "Color LCD", "_spdisplays_display-serial-number" : "private"}],
		"spdisplays_vendor" : "sppci_vendor_Apple", "sppci_cores" : "8", "sppci_model" : "Apple M1"}]}`
)

func banner(driver, cuda string) string {
	return fmt.Sprintf("Mon Jan  8 10:00:00 2024\n+------+\n| NVIDIA-SMI %s    Driver Version: %[1]s    CUDA Version: %s     |\n", driver, cuda)
}

// bus takes a "vendor device class" for each PCI function.
func bus(functions ...string) files {
	all := files{}
	for i, function := range functions {
		for j, value := range strings.Fields(function) {
			all[fmt.Sprintf("sys/bus/pci/devices/0000:01:00.%d/%s", i, []string{"vendor", "device", "class"}[j])] = value + "\n"
		}
	}
	return all
}

// topology has a CPU as node 0, then a GPU for each target. A container cannot read the nodes of target 0.
func topology(targets ...int) files {
	all := files{"sys/class/kfd/kfd/topology/nodes/0/properties": "cpu_cores_count 16\nsimd_count 0\ngfx_target_version 0\n"}
	for i, target := range targets {
		node := fmt.Sprint("sys/class/kfd/kfd/topology/nodes/", i+1)
		if all[node+"/name"] = "ip discovery\n"; target != 0 {
			all[node+"/properties"] = fmt.Sprintf("cpu_cores_count 0\nsimd_count 416\nsimd_id_base 2147487744\ngfx_target_version %d\n", target)
		}
	}
	return all
}

func with(a, b files) files {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return all
}

func TestAccelerators(t *testing.T) {
	const ok, absent, failed = schemas.ProbeOK, schemas.ProbeAbsent, schemas.ProbeFailed
	loaded := files{"proc/driver/nvidia/version": closedModule, "proc/driver/nvidia/gpus/0000:01:00.0/information": information}
	card := bus("0x10de 0x2204 0x030000", "0x10de 0x1aef 0x040300")
	smiFailsWith := func(text string) commands { return commands{query: errors.New("nvidia-smi: " + text)} }
	for _, c := range []struct {
		name, probe, goos string
		files             files
		commands          commands
		status, detail    string
		devices           []string // name|capability|MiB
		driver            schemas.Driver
	}{
		{name: "no NVIDIA", probe: "nvidia", files: bus("0x8086 0x9bc4 0x030000"), status: absent},
		{
			name: "query and banner", probe: "nvidia", status: ok, driver: schemas.Driver{NVIDIA: "535.104.05", CUDA: "12.2"},
			commands: commands{
				"nvidia-smi": banner("535.104.05", "12.2"),
				query:        "0, NVIDIA A100-SXM4-40GB, 40960 MiB, 535.104.05, 8.0\r\n1, Tesla T4, 15360 MiB, 535.104.05, 7.5\r\n",
			},
			devices: []string{"NVIDIA A100-SXM4-40GB|8.0|40960", "Tesla T4|7.5|15360"},
		},
		{
			name: "driver without compute_cap", probe: "nvidia", status: ok, driver: schemas.Driver{NVIDIA: "470.82.01", CUDA: "11.4"},
			commands: commands{
				"nvidia-smi": banner("470.82.01", "11.4"), oldQuery: "0, Tesla K80, 11441 MiB, 470.82.01\n",
				query: errors.New(`nvidia-smi: Field "compute_cap" is not a valid field to query.`), //nolint:revive // nvidia-smi's own message
			},
			devices: []string{"Tesla K80||11441"},
		},
		{
			name: "shared memory, a warning, no CUDA", probe: "nvidia", status: ok, driver: schemas.Driver{NVIDIA: "580.95.05"},
			commands: commands{
				"nvidia-smi": banner("580.95.05", "N/A"),
				query:        "0, NVIDIA GB10, [N/A], 580.95.05, 12.1\nWARNING: infoROM is corrupted at gpu 0000:01:00.0\n",
			},
			devices: []string{"NVIDIA GB10|12.1|0"},
		},
		{name: "no devices", probe: "nvidia", commands: smiFailsWith("No devices were found"), status: absent},
		{
			name: "no devices, but a card", probe: "nvidia", files: card, commands: smiFailsWith("No devices were found"),
			status: failed, detail: "No devices", devices: []string{"NVIDIA PCI device 0x2204||0"},
		},
		{
			name: "driver and library differ", probe: "nvidia", files: with(loaded, card),
			commands: smiFailsWith("Failed to initialize NVML: Driver/library version mismatch"),
			status:   failed, detail: "version mismatch", devices: []string{"Tesla T4||0"}, driver: schemas.Driver{NVIDIA: "535.104.05"},
		},
		{name: "unknown output", probe: "nvidia", commands: commands{query: "Segmentation fault\n"}, status: failed, detail: "Segmentation"},
		{name: "card on the bus only", probe: "nvidia", files: card, status: failed, detail: "not on PATH", devices: []string{"NVIDIA PCI device 0x2204||0"}},
		{
			name: "open module, no nvidia-smi", probe: "nvidia", files: files{"proc/driver/nvidia/version": openModule},
			status: failed, detail: "not on PATH", driver: schemas.Driver{NVIDIA: "570.144"},
		},
		{
			name: "WSL", probe: "nvidia", files: files{"dev/dxg": "", "usr/lib/wsl/lib/nvidia-smi": ""},
			commands: commands{"/usr/lib/wsl/lib/" + query: "0, NVIDIA GeForce RTX 3060, 12288 MiB, 546.33, 8.6\n"},
			status:   ok, devices: []string{"NVIDIA GeForce RTX 3060|8.6|12288"}, driver: schemas.Driver{NVIDIA: "546.33"},
		},

		{name: "KFD with a CPU only", probe: "amd", files: topology(), status: absent},
		{
			name: "KFD without rocm-smi", probe: "amd", files: with(topology(90010, 110000), files{"sys/module/amdgpu/version": "6.7.0\n"}),
			status: ok, devices: []string{"AMD GPU|gfx90a|0", "AMD GPU|gfx1100|0"}, driver: schemas.Driver{AMD: "6.7.0"},
		},
		{
			name: "older rocm-smi, whose cards start at 1", probe: "amd", files: topology(90008),
			commands: commands{rocmSMI: "WARNING: One or more commands failed\n" +
				`{"card1": {"VRAM Total Memory (B)": "34342961152", "Card series": "Instinct MI100"}, "system": {"Driver version": "5.18.13"}}`},
			status: ok, devices: []string{"Instinct MI100|gfx908|32752"}, driver: schemas.Driver{AMD: "5.18.13"},
		},
		{
			name: "cards in another order than nodes", probe: "amd", files: topology(110000, 100306),
			commands: commands{rocmSMI: `{"card0": {"VRAM Total Memory (B)": "536870912", "Card Series": "N/A", "Node ID": "2"},
				"card1": {"VRAM Total Memory (B)": "25753026560", "Card Series": "Radeon RX 7900 XTX", "Node ID": "1"}}`},
			status: ok, devices: []string{"Radeon RX 7900 XTX|gfx1100|24560", "AMD GPU|gfx1036|512"},
		},
		{
			name: "more cards than the container has", probe: "amd", files: topology(0, 90010),
			commands: commands{rocmSMI: `{"card0": {"Card series": "Instinct MI100"}, "card1": {"Card series": "Instinct MI210"}}`},
			status:   ok, devices: []string{"AMD GPU|gfx90a|0"},
		},
		{
			name: "rocm-smi without JSON", probe: "amd", files: topology(90402), commands: commands{rocmSMI: "WARNING: No JSON data to report\n"},
			status: failed, detail: "rocm-smi", devices: []string{"AMD GPU|gfx942|0"},
		},

		{name: "not a Mac", probe: "apple", commands: commands{profiler: displays}, status: absent},
		{name: "Apple silicon", probe: "apple", goos: "darwin", commands: commands{profiler: displays}, status: ok, devices: []string{"Apple M1, 8 cores|metal3|0"}},
		{
			name: "older macOS", probe: "apple", goos: "darwin", status: ok, devices: []string{"Intel Iris Plus Graphics|mtlgpufamilymac2|0"},
			commands: commands{profiler: `{"SPDisplaysDataType" : [{"spdisplays_metalfamily" : "spdisplays_mtlgpufamilymac2", "sppci_model" : "Intel Iris Plus Graphics"}]}`},
		},
		{name: "no system_profiler", probe: "apple", goos: "darwin", status: failed, detail: "system_profiler"},
		{name: "system_profiler cut short", probe: "apple", goos: "darwin", commands: commands{profiler: displays[:200]}, status: failed, detail: "system_profiler"},

		{name: "TPU", probe: "tpu", files: bus("0x1ae0 0x0042 0x020000", "0x1ae0 0x005e 0xff0000"), status: ok, devices: []string{"TPU v4||0"}},
		{name: "Google's network card", probe: "tpu", files: bus("0x1ae0 0x0042 0x020000"), status: absent},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := runProbes(t, fake(c.goos, c.files, nil, c.commands), c.probe)
			var devices []string
			for _, d := range f.Devices {
				devices = append(devices, fmt.Sprintf("%s|%s|%d", d.Name, d.Capability, d.MemoryBytes>>20))
			}
			if !slices.Equal(devices, c.devices) || f.Driver != c.driver {
				t.Errorf("got %q and %+v, want %q and %+v", devices, f.Driver, c.devices, c.driver)
			}
			if p := f.Probes[0]; p.Status != c.status || !strings.Contains(p.Detail, c.detail) {
				t.Errorf("probe is %+v, want %s with %q", p, c.status, c.detail)
			}
			if got := Devices(f); (got == "none") != (c.status == absent) {
				t.Errorf("Devices() = %q for a probe that is %s", got, c.status)
			}
			if data, _ := json.Marshal(f); strings.Contains(string(data), "private") {
				t.Errorf("a serial number or UUID is in %s", data)
			}
		})
	}
}

func TestAHungDriverDoesNotBlockOtherProbes(t *testing.T) {
	m := fake("linux", files{".dockerenv": ""}, nil, nil)
	m.limit = 0
	m.run = func(context.Context, string, ...string) (string, error) {
		<-t.Context().Done() // not the probe's context: such a process cannot be killed
		return "", errAbsent
	}
	f := runProbes(t, m, "nvidia", "image")
	if got := Devices(f); !strings.HasPrefix(got, "unknown (timed out") || f.Container != "docker" {
		t.Errorf("Devices() = %q in container %q, with probes %+v", got, f.Container, f.Probes)
	}
}
