package schemas

// HubRepository is a model or a dataset on the Hugging Face Hub, at one commit.
type HubRepository struct {
	Kind string `json:"kind" jsonschema:"enum=model,enum=dataset"`
	// Name is as the code asked for it, such as google-bert/bert-base-uncased.
	Name   string `json:"name" mask:"data"`
	Commit string `json:"commit" mask:"safe"`
	// Revisions are the branches and tags that the code asked for and that resolved to Commit.
	Revisions []string `json:"revisions,omitempty"`
	// Files are the files that the code used. Another release of the library may need others.
	Files []HubFile `json:"files"`
}

// The kinds of HubRepository.
const (
	HubModel   = "model"
	HubDataset = "dataset"
)

// Bytes returns the size of the files that the code used.
func (r HubRepository) Bytes() (bytes uint64) {
	for _, file := range r.Files {
		bytes += file.Size
	}
	return bytes
}

// HubFile is one file of a repository.
type HubFile struct {
	Path   string `json:"path" mask:"data"`
	Size   uint64 `json:"size"`
	SHA256 string `json:"sha256" mask:"safe"`
}

// Download is a file that the code fetched from a URL.
type Download struct {
	URL string `json:"url"`
	// Via lists the other hosts that the URL redirected to.
	Via []string `json:"via,omitempty"`
	// Size and SHA256 are left out where they are not known, as for a file that the code did not read to its end.
	Size   uint64 `json:"size,omitempty"`
	SHA256 string `json:"sha256,omitempty" mask:"safe"`
	// StandIn names the synthetic file that a replay puts in the library's cache, unless the download is allowed.
	StandIn string `json:"stand_in,omitempty" mask:"data"`
}

// JournalHub is a file that a process requested from a Hugging Face Hub repository. The file may not exist.
type JournalHub struct {
	Time     float64 `json:"time"`
	Kind     string  `json:"kind" jsonschema:"enum=model,enum=dataset"`
	Name     string  `json:"name"`
	Commit   string  `json:"commit"`
	Revision string  `json:"revision,omitempty"`
	// File is its path in the repository, and below Folder on this machine.
	File   string `json:"file"`
	Folder string `json:"folder"`
}

// JournalDownload is a download that a process started, finished or found cached. A later line for the same URL replaces an earlier one.
type JournalDownload struct {
	Time float64 `json:"time"`
	Download
	// File is where a library keeps it.
	File string `json:"file,omitempty"`
	// ByLibrary means that the host name appears in a library's source, so the URL is not built from the user's data.
	ByLibrary bool `json:"by_library,omitempty"`
}
