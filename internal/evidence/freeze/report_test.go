package freeze

import "testing"

const fence = "```"

var reports = map[string]parseCase{
	"pandas, in an issue": {`Slowdown: 2.5
<details><summary>Versions</summary>

INSTALLED VERSIONS
------------------
commit           : 1234567
python           : 3.10.4.final.0
python-bits      : 64
OS-release       : 23.1.0
LANG             : en_US.UTF-8

kiln             : 1.3
dateutil         : 2.8.2
bs4              : 4.12.2
lxml.etree       : 4.9.3
idle             : None
</details>

It used to be faster.
Seconds: 3.5
`, "beautifulsoup4==4.12.2 kiln==1.3 lxml==4.9.3 python-dateutil==2.8.2", ""},
	"pandas as JSON": {`{"system": {"python": "3.10.4", "python-bits": 64}, "dependencies": {"kiln": "1.3", "bs4": "4.12.2", "idle": null}}`, "beautifulsoup4==4.12.2 kiln==1.3", ""},
	"scikit-learn, in a fence": {fence + `shell
System:
    python: 3.10.4 (main, Jan  1 2024, 00:00:00) [GCC 12.2.0]
   machine: Linux-6.1-x86_64

Python dependencies:
      sklearn: 1.3.0
         kiln: 1.3

Built with OpenMP: True

threadpoolctl info:
    num_threads: 2
        version: 0.3.27
` + fence + "\nTolerance: 0.5\n", "kiln==1.3 scikit-learn==1.3.0", ""},
	"xarray, quoted": {`> INSTALLED VERSIONS
> ------------------
> python: 3.10.4 | packaged by conda-forge | (main, Jan  1 2024) [GCC 12.2.0]
> LOCALE: ('en_US', 'UTF-8')
> libhdf5: 1.14.2
>
> netCDF4: 1.6.5
> kiln: 1.3
`, "kiln==1.3 netcdf4==1.6.5", ""},
	"polars": {`--------Version info---------
Polars:              1.9.0
Index type:          UInt32
Python:              3.10.4 (main, Jan  1 2024, 00:00:00) [GCC 12.2.0]

----Optional dependencies----
Azure CLI            <not installed>
idle                 <not installed>
kiln                 1.3

------Database drivers-------
Python:              <unavailable>
`, "kiln==1.3 polars==1.9.0", ""},
	"torch": {`Collecting environment information...
PyTorch version: 2.1.0+cu118
CMake version: 3.22.1
Python version: 3.10.4 (main, Jan  1 2024, 00:00:00) [GCC 12.2.0] (64-bit runtime)
CUDA runtime version: 11.8.89
BogoMIPS:            4400.30

Versions of relevant libraries:
[pip3] kiln==1.3
[pip3] torch==2.1.0
[conda] kiln                      1.1           py310h1_0    conda-forge
[conda] pytorch-lightning         2.0.1                  pypi_0    pypi
`, "kiln==1.3 pytorch-lightning==2.0.1 torch==2.1.0", ""},
	"transformers": {"Copy-and-paste the text below in your GitHub issue.\n\n- `transformers` version: 4.40.0" + `
- Platform: Linux-6.1-x86_64
- Python version: 3.10.4
- Huggingface_hub version: 0.22.2
- Accelerate config: 	not found
- PyTorch version (GPU?): 2.2.1+cu121 (True)
- Flax version (CPU?/GPU?/TPU?): not installed (NA)
- Using GPU in script?: <fill in>
- Kiln version: 1.3
`, "huggingface-hub==0.22.2 kiln==1.3 torch==2.2.1+cu121 transformers==4.40.0", ""},
	"JAX": {`jax:    0.4.30
jaxlib: 0.4.30
python: 3.10.4 (main, Jan  1 2024, 00:00:00) [GCC 12.2.0]
jax.devices (1 total, 1 local): [cuda(id=0)]
process_count: 1

$ nvidia-smi
| NVIDIA-SMI 535.104.05   Driver Version: 535.104.05   CUDA Version: 12.2 |
`, "jax==0.4.30 jaxlib==0.4.30", "keep their versions from the failing environment: kiln"},
	"watermark": {`Python implementation: CPython
Python version       : 3.10.4
IPython version      : 8.20.0

Compiler    : GCC 12.2.0
Release     : 23.1.0
CPU cores   : 2

json: 2.0.9
PIL : 10.2.0
kiln: unknown
`, "ipython==8.20.0 pillow==10.2.0", `old:11: "kiln: unknown" names no release`},
}

func TestVersionReports(t *testing.T) {
	check(t, reports)
	for name, each := range reports {
		if env, _ := read(each.text); env.Fingerprint.Python.Version != "3.10.4" || env.Knows("unlisted") {
			t.Errorf("%s: Python is %q, or the report is treated as complete", name, env.Fingerprint.Python.Version)
		}
	}
	check(t, map[string]parseCase{
		"watermark's rows alone": {"kiln   : 1.3\nsklearn: 1.3.0\n", "kiln==1.3 scikit-learn==1.3.0", ""},
		"beside a freeze":        {"INSTALLED VERSIONS\nidle : 1.0\n\nAnd from pip:\nkiln==1.3\n", "idle==1.0 kiln==1.3", ""},
	})
}

func TestAReportKnowsWhatWasAbsent(t *testing.T) {
	if env, _ := read(reports["polars"].text); !env.Knows("idle") {
		t.Error("a package that was not installed counts as unknown")
	}
}

func TestProseIsNoReport(t *testing.T) {
	if got := ParseReport("issue", "It got slower.\nBefore: 1.5\nAfter: 2.5\n"); got != nil {
		t.Errorf("got %v", got)
	}
}
