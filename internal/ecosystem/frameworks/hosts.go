package frameworks

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// This file describes hosted notebook platforms and kernels.

// Colab is the distribution of ColabModule. No index has it.
const (
	Colab       = "google-colab"
	ColabModule = "google.colab"
)

// HostedModules are Colab's and Kaggle's own modules. Kaggle's are plain files that belong to no distribution.
var HostedModules = []string{ColabModule, "kaggle_secrets", "kaggle_datasets", "kaggle_gcp", "kaggle_session", "kaggle_web_client"}

// HostedOf returns the platform features that a bundle's code used, or nil. A bundle of format 1 lists Colab's module as a package.
func HostedOf(d schemas.Description) *schemas.Hosted {
	if slices.ContainsFunc(d.Packages, func(p schemas.Package) bool { return p.Name == Colab && p.Use == schemas.Imported }) {
		return &schemas.Hosted{Modules: []string{ColabModule}}
	}
	return d.Hosted
}

// InHostedModule reports whether a file below site-packages belongs to one of the HostedModules.
func InHostedModule(file string) bool {
	return slices.ContainsFunc(HostedModules, func(module string) bool {
		return file == module+".py" || strings.HasPrefix(file, strings.ReplaceAll(module, ".", "/")+"/")
	})
}

// KaggleInput is where Kaggle mounts a notebook's datasets.
const KaggleInput = "/kaggle/input"

// HostedFolders returns the standard folders of the platform that workDir belongs to, the top folder first.
func HostedFolders(workDir string) []string {
	for _, folders := range [][]string{{"/content"}, {"/kaggle", KaggleInput, "/kaggle/working"}} {
		if strings.HasPrefix(path.Clean(workDir)+"/", folders[0]+"/") {
			return folders
		}
	}
	return nil
}

// DriveRoots are the folders of a mounted Google Drive that hold all of its files.
var DriveRoots = []string{"MyDrive", "My Drive", "Shareddrives", "Shared drives"}

// KernelPackage starts a kernel.
const KernelPackage = "ipykernel"

// InKernel matches the files below site-packages that run only inside a kernel.
var InKernel = regexp.MustCompile(`^(IPython|ipykernel|matplotlib_inline|comm)/`)
