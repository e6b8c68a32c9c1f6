package host

import (
	"testing"
	"testing/fstest"
)

func TestTheControlGroupsLimitCounts(t *testing.T) {
	const top, old = "sys/fs/cgroup/", "sys/fs/cgroup/memory/"
	for name, c := range map[string]struct {
		files map[string]string
		want  uint64
	}{
		"no groups":   {nil, 1000},
		"no limit":    {map[string]string{"proc/self/cgroup": "0::/\n", top + "memory.max": "max\n"}, 1000},
		"a container": {map[string]string{"proc/self/cgroup": "0::/\n", top + "memory.max": "500\n", top + "memory.stat": "anon 90\nfile 400\nshmem 10\n"}, 400},
		"a Slurm job": {map[string]string{"proc/self/cgroup": "0::/job/step\n", top + "job/step/memory.max": "max\n", top + "job/memory.max": "300\n"}, 300},
		"a full one":  {map[string]string{"proc/self/cgroup": "0::/\n", top + "memory.max": "5\n", top + "memory.stat": "anon 9\n"}, 1},
		"version 1": {map[string]string{
			"proc/self/cgroup": "5:cpu:/docker/a\n4:memory:/docker/a\n", old + "memory.limit_in_bytes": "200\n", old + "memory.stat": "rss 1\ntotal_rss 50\n",
		}, 150},
	} {
		root := fstest.MapFS{}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := withinCgroups(root, 1000); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
