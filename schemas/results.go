package schemas

import "time"

// Inspection is the output of `inspect`.
type Inspection struct {
	// Digest is the digest of the bundle's manifest. Signatures do not change it.
	Digest  string   `json:"digest"`
	Signers []Signer `json:"signers"`
	Cells   []Cell   `json:"cells"`
	Logs    []Log    `json:"logs"`
	// Texts are the modules, and the included files that are short text files. Only `inspect` fills them in.
	Texts []Log `json:"texts,omitempty"`
	// Receipts are the recorded replays and bisections, oldest first.
	Receipts []SignedReceipt `json:"receipts"`
	Description
}

// Log is the text of one of a bundle's logs or files.
type Log struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Capture is the output of `capture`. If nothing failed, it holds only Written.
type Capture struct {
	Written bool `json:"written"`
	*Captured
	// Post is the result of --attach.
	Post *Post `json:"post,omitempty"`
}

// Captured is a bundle that has just been written.
type Captured struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	Inspection
}

// Display is one instruction from the reprobox binary to the Python package. The magic reads one per line.
type Display struct {
	// Text is printed. If HTML is set too, they are two renderings of the same card.
	Text string `json:"text,omitempty"`
	HTML string `json:"html,omitempty"`
	// Path is the bundle that Text is about.
	Path string `json:"path,omitempty"`
	// Error is printed to standard error.
	Error string `json:"error,omitempty"`
	// Progress replaces the line of progress. An empty one removes it.
	Progress *string `json:"progress,omitempty"`
	// Question waits for a line of JSON: the user's answer, or null if the front end cannot ask.
	Question string `json:"question,omitempty"`
	// Prepare also waits for a line of JSON.
	Prepare *Preparation `json:"prepare,omitempty"`
}

// Preparation is what a live kernel must add to its journal before that is bundled.
type Preparation struct {
	Symptom *Symptom `json:"symptom,omitempty"`
	// Keep names the variables whose real values are included.
	Keep []string `json:"keep,omitempty"`
	// Check asks for the real values that a check may try.
	Check bool `json:"check"`
}

// Signer is a key whose signature on a bundle is valid.
type Signer struct {
	// ID is sha256: and the hash of the key's PKIX form or, for an SSH key, ssh-keygen's fingerprint.
	ID        string `json:"id"`
	PublicKey string `json:"public_key"`
	// Signature is the digest of the signature's blob. Except for an SSH key, that is the Sigstore bundle that cosign reads.
	Signature string `json:"signature"`
	// Trusted is the local user's name for the key, if they trust it. It is not part of the bundle.
	Trusted string `json:"trusted,omitempty"`
}

// Receipt is what someone found when they ran a bundle. It has Runs or a Bisection.
type Receipt struct {
	// Subject is the digest of the bundle.
	Subject string    `json:"subject"`
	Created time.Time `json:"created"`
	Tool    string    `json:"tool"`
	// Summary says what separates the failing runs from the passing ones, if there are several.
	Summary   string     `json:"summary,omitempty"`
	Runs      []Replay   `json:"runs,omitempty"`
	Bisection *Bisection `json:"bisection,omitempty"`
	// Answers are the answers of a triage. Only its last receipt has them.
	Answers *Answers `json:"answers,omitempty"`
}

// SignedReceipt is a receipt whose signature is valid.
type SignedReceipt struct {
	Receipt
	Signer Signer `json:"signer"`
}

// Cache is the output of `cache`.
type Cache struct {
	Path string `json:"path"`
	// Bytes counts a file once, however many environments link to it.
	Bytes      uint64 `json:"bytes"`
	LimitBytes uint64 `json:"limit_bytes"`
	FreedBytes uint64 `json:"freed_bytes,omitempty"`
	// Environments are sorted with the least recently used first.
	Environments []CachedEnvironment `json:"environments"`
}

// CachedEnvironment is one environment in the cache. Used is zero if its build never finished.
type CachedEnvironment struct {
	Path     string            `json:"path"`
	Bytes    uint64            `json:"bytes"`
	Used     time.Time         `json:"used,omitzero"`
	Packages map[string]string `json:"packages"`
	// Image is set for a container image, to the reference that it was first pulled by.
	Image string `json:"image,omitempty"`
}

// Checkup is the output of `doctor`.
type Checkup struct {
	// Ready means that this machine can replay an untrusted bundle.
	Ready       bool        `json:"ready"`
	Checks      []Finding   `json:"checks"`
	Fingerprint Fingerprint `json:"fingerprint"`
}

// Finding is the result of one of `doctor`'s checks.
type Finding struct {
	Name   string `json:"name"`
	Status string `json:"status" jsonschema:"enum=ok,enum=absent,enum=failed"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Verification is the output of `verify`.
type Verification struct {
	// Verified means intact, signed, and signed by the given key or person if there was one.
	Verified bool `json:"verified"`
	Intact   bool `json:"intact"`
	// Trusted means signed by the given key or person, by the local user, or by a key that the user trusts.
	Trusted bool     `json:"trusted"`
	Digest  string   `json:"digest,omitempty"`
	Signers []Signer `json:"signers"`
	Reason  string   `json:"reason,omitempty"`
}

// Key is the output of `key`.
type Key struct {
	ID        string `json:"id"`
	PublicKey string `json:"public_key"`
	// Path is the private key's file.
	Path string `json:"path"`
	// Trusted maps the IDs of the keys that the user trusts to their names.
	Trusted map[string]string `json:"trusted,omitempty"`
}

// Installation is the output of `install-extension`.
type Installation struct {
	Python  string `json:"python"`
	Package string `json:"package"`
	// Autoload is the IPython startup file, if one was written.
	Autoload string `json:"autoload,omitempty"`
}
