package diagnose

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

var outOfMemoryText = regexp.MustCompile(`(?i:out of memory)|OutOfMemoryError|OOM when allocating|(?m:^_?(Array)?MemoryError:)|` +
	`can't allocate memory|Cannot allocate memory|std::bad_alloc|_STATUS_ALLOC_FAILED|(?m:^ResourceExhaustedError:).*(?i:alloc)`)

var onGPU = regexp.MustCompile(`\b(CUDA|CUBLAS|CUDNN|GPU|HIP|MPS)`)

func outOfMemory(f Facts) *schemas.Diagnosis {
	evidence := lineWith(outOfMemoryText, f.errorText())
	if evidence == "" && f.OOMKilled {
		evidence = "the out-of-memory killer has killed a process in this process's control group"
	}
	if evidence == "" {
		return nil
	}
	where, size := "main memory", f.Fingerprint.MemoryBytes
	// XLA reports RESOURCE_EXHAUSTED on any device. The other patterns imply a GPU even if no probe found one.
	devices := f.Fingerprint.Devices
	if onGPU.MatchString(f.errorText()) || len(devices) > 0 && strings.Contains(f.errorText(), "RESOURCE_EXHAUSTED") {
		where, size = "GPU memory", 0
		if len(devices) > 0 {
			size = devices[0].MemoryBytes
		}
	}
	d := &schemas.Diagnosis{
		ID: "out-of-memory", Summary: "The code ran out of " + where + ".", Evidence: []string{evidence},
		Next: "Use smaller batches or arrays, and check whether an array is larger than you intended.",
	}
	if size > 0 {
		d.Evidence = append(d.Evidence, fmt.Sprintf("total %s is %.1f GiB", where, float64(size)/(1<<30)))
	}
	return d
}
