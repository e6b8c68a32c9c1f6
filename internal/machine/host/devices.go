package host

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

var (
	dotted     = regexp.MustCompile(`\d+(\.\d+)+`)
	driverCUDA = regexp.MustCompile(`CUDA (?:UMD )?Version\s*: (\d+\.\d+)`)
)

var errNoNvidiaSMI = errors.New("nvidia-smi is not on PATH")

type pciDevice struct{ id, class string }

func (m machine) pci(vendor string) []pciDevice {
	files, _ := fs.Glob(m.files, "sys/bus/pci/devices/*/vendor")
	var devices []pciDevice
	for _, file := range files {
		if dir := path.Dir(file); m.text(file) == vendor {
			devices = append(devices, pciDevice{m.text(dir + "/device"), m.text(dir + "/class")})
		}
	}
	return devices
}

func nvidia(ctx context.Context, m machine, f *schemas.Fingerprint) ([]schemas.Device, error) {
	f.Driver.NVIDIA = cmp.Or(m.text("sys/module/nvidia/version"), dotted.FindString(m.text("proc/driver/nvidia/version")))
	smi := "nvidia-smi"
	if m.exists("dev/dxg") && m.exists("usr/lib/wsl/lib/nvidia-smi") {
		smi = "/usr/lib/wsl/lib/nvidia-smi"
	}
	banner := make(chan string, 1)
	go func() {
		out, _ := m.run(ctx, smi) // the query below reports any error
		banner <- out
	}()
	out, err := m.run(ctx, smi, "--query-gpu=index,name,memory.total,driver_version,compute_cap", "--format=csv,noheader")
	if err != nil && strings.Contains(err.Error(), "not a valid field") { // drivers before 510
		out, err = m.run(ctx, smi, "--query-gpu=index,name,memory.total,driver_version", "--format=csv,noheader")
	}
	if parts := driverCUDA.FindStringSubmatch(<-banner); parts != nil {
		f.Driver.CUDA = parts[1]
	}
	var devices []schemas.Device
	if err == nil {
		devices, err = parseNvidiaSMI(out, &f.Driver)
	}
	if err == nil {
		return devices, nil
	}
	devices = m.nvidiaCards()
	switch {
	case len(devices) == 0 && strings.Contains(err.Error(), "No devices were found"):
		return nil, errAbsent
	case errors.Is(err, errAbsent) && (len(devices) > 0 || f.Driver.NVIDIA != ""):
		return devices, errNoNvidiaSMI
	}
	return devices, err
}

func parseNvidiaSMI(out string, driver *schemas.Driver) ([]schemas.Device, error) {
	reader := csv.NewReader(strings.NewReader(out))
	reader.TrimLeadingSpace, reader.FieldsPerRecord, reader.LazyQuotes = true, -1, true
	rows, _ := reader.ReadAll()
	var devices []schemas.Device
	for _, row := range rows {
		if _, err := strconv.Atoi(row[0]); err != nil || len(row) < 4 { // a warning
			continue
		}
		mebibytes, _ := strconv.ParseUint(strings.TrimSuffix(row[2], " MiB"), 10, 64) // [N/A] where memory is shared
		device := schemas.Device{Vendor: "nvidia", Name: row[1], MemoryBytes: mebibytes << 20}
		if len(row) > 4 {
			device.Capability = dotted.FindString(row[4])
		}
		driver.NVIDIA = cmp.Or(dotted.FindString(row[3]), driver.NVIDIA)
		devices = append(devices, device)
	}
	if len(devices) == 0 {
		first, _, _ := strings.Cut(out, "\n")
		return nil, fmt.Errorf("nvidia-smi printed %q", first)
	}
	return devices, nil
}

// nvidiaCards finds GPUs without nvidia-smi: through the driver or, if there is no driver, on the PCI bus.
func (m machine) nvidiaCards() []schemas.Device {
	var devices []schemas.Device
	files, _ := fs.Glob(m.files, "proc/driver/nvidia/gpus/*/information")
	for _, file := range files {
		devices = append(devices, schemas.Device{Vendor: "nvidia", Name: field(m.text(file), "Model")})
	}
	for _, card := range m.pci("0x10de") {
		if len(files) == 0 && strings.HasPrefix(card.class, "0x03") { // a display controller, not its audio
			devices = append(devices, schemas.Device{Vendor: "nvidia", Name: "NVIDIA PCI device " + card.id})
		}
	}
	return devices
}

func amd(ctx context.Context, m machine, f *schemas.Fingerprint) ([]schemas.Device, error) {
	var devices []schemas.Device
	var nodes []int
	for node := 0; m.exists(fmt.Sprint("sys/class/kfd/kfd/topology/nodes/", node)); node++ {
		properties := m.text(fmt.Sprint("sys/class/kfd/kfd/topology/nodes/", node, "/properties"))
		if count := field(properties, "simd_count"); count == "" || count == "0" { // a CPU, or a GPU outside this container
			continue
		}
		device := schemas.Device{Vendor: "amd", Name: "AMD GPU"}
		if target, _ := strconv.Atoi(field(properties, "gfx_target_version")); target > 0 {
			device.Capability = fmt.Sprintf("gfx%d%x%x", target/10000, target/100%100, target%100)
		}
		devices, nodes = append(devices, device), append(nodes, node)
	}
	if len(devices) == 0 {
		return nil, errAbsent
	}
	f.Driver.AMD = m.text("sys/module/amdgpu/version")
	out, err := m.run(ctx, "rocm-smi", "--showproductname", "--showmeminfo", "vram", "--showdriverversion", "--json")
	if errors.Is(err, errAbsent) {
		return devices, nil
	} else if err != nil {
		return devices, err
	}
	var cards map[string]map[string]string
	if err := json.NewDecoder(strings.NewReader(out[max(0, strings.Index(out, "{")):])).Decode(&cards); err != nil {
		return devices, fmt.Errorf("rocm-smi: %w", err)
	}
	f.Driver.AMD = cmp.Or(f.Driver.AMD, cards["system"]["Driver version"])
	for i, card := range cardsOfNodes(cards, nodes) {
		if name := cmp.Or(card["Card Series"], card["Card series"]); name != "" && name != "N/A" {
			devices[i].Name = name
		}
		devices[i].MemoryBytes, _ = strconv.ParseUint(card["VRAM Total Memory (B)"], 10, 64)
	}
	return devices, nil
}

// cardsOfNodes returns rocm-smi's card for each KFD node, or nil where it is unknown. Card numbers differ from
// node numbers, so without node IDs the lists are paired by order, and only if they have the same length.
func cardsOfNodes(report map[string]map[string]string, nodes []int) []map[string]string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(report)), func(name string) bool { return !strings.HasPrefix(name, "card") })
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	cards := make([]map[string]string, len(nodes))
	for i, name := range names {
		if node, err := strconv.Atoi(report[name]["Node ID"]); err == nil {
			if at := slices.Index(nodes, node); at >= 0 {
				cards[at] = report[name]
			}
		} else if len(names) == len(nodes) {
			cards[i] = report[name]
		}
	}
	return cards
}

func apple(ctx context.Context, m machine, _ *schemas.Fingerprint) ([]schemas.Device, error) {
	if m.goos != "darwin" {
		return nil, errAbsent
	}
	out, err := m.run(ctx, "system_profiler", "-json", "SPDisplaysDataType")
	if err != nil {
		return nil, fmt.Errorf("system_profiler: %v", err) //nolint:errorlint // every Mac has it, so this is not errAbsent
	}
	// Only these keys are read: the rest holds serial numbers.
	var report struct {
		GPUs []struct {
			Model       string `json:"sppci_model"`
			Cores       string `json:"sppci_cores"`
			Family      string `json:"spdisplays_mtlgpufamilysupport"`
			OlderFamily string `json:"spdisplays_metalfamily"`
		} `json:"SPDisplaysDataType"`
	}
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		return nil, fmt.Errorf("system_profiler: %w", err)
	}
	var devices []schemas.Device
	for _, gpu := range report.GPUs {
		device := schemas.Device{Vendor: "apple", Name: gpu.Model, Capability: strings.TrimPrefix(cmp.Or(gpu.Family, gpu.OlderFamily), "spdisplays_")}
		if gpu.Cores != "" {
			device.Name += ", " + gpu.Cores + " cores"
		}
		devices = append(devices, device)
	}
	return devices, nil
}

// tpuModels is keyed by PCI device ID, because Google's network cards and disks have the same vendor ID.
var tpuModels = map[string]string{
	"0x0027": "v2/v3", "0x005e": "v4", "0x0062": "v5p", "0x0063": "v5e", "0x006f": "v6e", "0x0076": "7x", "0x0083": "8i", "0x007c": "8t",
}

func tpu(_ context.Context, m machine, _ *schemas.Fingerprint) ([]schemas.Device, error) {
	var devices []schemas.Device
	for _, device := range m.pci("0x1ae0") {
		if model, ok := tpuModels[device.id]; ok {
			devices = append(devices, schemas.Device{Vendor: "google", Name: "TPU " + model})
		}
	}
	if len(devices) == 0 {
		return nil, errAbsent
	}
	return devices, nil
}
