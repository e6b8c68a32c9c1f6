package frameworks

import "cmp"

// distributions maps normalised import names to the distributions that have another name.
var distributions = map[string]string{
	"attr": "attrs", "bio": "biopython", "bs4": "beautifulsoup4", "cv2": "opencv-python", "dateutil": "python-dateutil",
	"dotenv": "python-dotenv", "git": "gitpython", "google-protobuf": "protobuf", "imblearn": "imbalanced-learn",
	"iris": "scitools-iris", "jwt": "pyjwt", "lxml-etree": "lxml", "nio": "pynio", "odf": "odfpy", "openssl": "pyopenssl",
	"pil": "pillow", "pylab": "matplotlib", "mpl-toolkits": "matplotlib", "pkg-resources": "setuptools",
	"pytorch": "torch", "pywt": "pywavelets", "serial": "pyserial", "skimage": "scikit-image", "sklearn": "scikit-learn",
	"umap": "umap-learn", "yaml": "pyyaml", "zmq": "pyzmq",
}

// Distribution returns the distribution that usually provides a module, given the module's normalised name. Most have the same name.
func Distribution(module string) string { return cmp.Or(distributions[module], module) }

// ReportsSeries reports whether a module's __version__ omits the last number of its distribution's version.
func ReportsSeries(module string) bool { return module == "cv2" }
