package host

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"
)

// FreeMemory returns how much memory this process's children may use, or zero if that is unknown. It applies
// cgroup limits, because in a container or a Slurm job the system reports the memory of the whole machine.
func FreeMemory() uint64 {
	memory, err := mem.VirtualMemory()
	if err != nil {
		return 0
	}
	return withinCgroups(os.DirFS("/"), memory.Available)
}

// withinCgroups lowers free to what remains of the process's cgroup limits. The page cache can be reclaimed, so it counts as free.
func withinCgroups(root fs.FS, free uint64) uint64 {
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name)
		return strings.TrimSpace(string(text))
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		var mount, limitFile string
		var uses []string
		switch {
		case len(parts) < 3:
			continue
		case parts[1] == "":
			mount, limitFile, uses = "sys/fs/cgroup", "memory.max", []string{"anon", "shmem"}
		case parts[1] == "memory":
			mount, limitFile, uses = "sys/fs/cgroup/memory", "memory.limit_in_bytes", []string{"total_rss", "total_shmem"}
		default:
			continue
		}
		// The limit may be on any ancestor. A container may also see its own cgroup mounted as the root, whatever its name.
		for group := path.Clean("/" + parts[2]); ; group = path.Dir(group) {
			if limit, err := strconv.ParseUint(read(path.Join(mount, group, limitFile)), 10, 64); err == nil {
				used := sumOf(read(path.Join(mount, group, "memory.stat")), uses)
				free = min(free, max(limit, used+1)-used)
			}
			if group == "/" {
				break
			}
		}
	}
	return free
}

func sumOf(statistics string, names []string) (sum uint64) {
	for line := range strings.Lines(statistics) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if number, err := strconv.ParseUint(value, 10, 64); err == nil && slices.Contains(names, name) {
			sum += number
		}
	}
	return sum
}
