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
	evidence := lineWith(outOfMemoryText, f.said())
	if evidence == "" && f.OOMKilled {
		evidence = "the out-of-memory killer has struck in the process's control group since it started"
	}
	if evidence == "" {
		return nil
	}
	where, size := "main memory", f.Fingerprint.MemoryBytes
	// XLA says RESOURCE_EXHAUSTED on any device. The other words hold even if no probe found the card.
	devices := f.Fingerprint.Devices
	if onGPU.MatchString(f.said()) || len(devices) > 0 && strings.Contains(f.said(), "RESOURCE_EXHAUSTED") {
		where, size = "the GPU's memory", 0
		if len(devices) > 0 {
			size = devices[0].MemoryBytes
		}
	}
	d := &schemas.Diagnosis{
		ID: "out-of-memory", Summary: "The code ran out of " + where + ".", Evidence: []string{evidence},
		Next: "Use smaller batches or arrays, and check the shapes for one that is larger than you meant.",
	}
	if size > 0 {
		d.Evidence = append(d.Evidence, fmt.Sprintf("%s is %.1f GiB", where, float64(size)/(1<<30)))
	}
	return d
}
