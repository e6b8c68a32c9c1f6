package schemas

// Export is the output of `export` with --json. It has either the text or the path of the file that was written.
type Export struct {
	Format string `json:"format"`
	Path   string `json:"path,omitempty"`
	Text   string `json:"text,omitempty"`
	// Check is the result of running the export, or a report's script. A freeze has none.
	Check *Check `json:"check,omitempty"`
}

// Post is the output of `attach`.
type Post struct {
	// Status is "planned" after --dry-run, "already" if the post existed before, and "updated" if it replaced an earlier post.
	Status  string `json:"status" jsonschema:"enum=planned,enum=posted,enum=already,enum=updated"`
	Tracker string `json:"tracker" jsonschema:"enum=github,enum=gitlab,enum=jira,enum=gitea"`
	// Issue is the issue's URL, or the project's while a new issue is only planned. URL is the post's URL.
	Issue string `json:"issue"`
	URL   string `json:"url,omitempty"`
	// Delivery is how the bundle is delivered.
	Delivery string `json:"delivery" jsonschema:"enum=upload,enum=inline,enum=registry,enum=manual,enum=none"`
	// NoBundle means that the post is about an issue's text.
	NoBundle bool `json:"no_bundle,omitempty"`
	// Title and Body are set for a planned post.
	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
	// Instructions say what is left to do by hand.
	Instructions string `json:"instructions,omitempty"`
}

// Transfer is the output of `push` and `pull`.
type Transfer struct {
	Digest string `json:"digest"`
	// Reference is the registry reference that was pushed to or pulled from. Path is the file that a pull wrote.
	Reference string   `json:"reference"`
	Path      string   `json:"path,omitempty"`
	Signers   []Signer `json:"signers"`
	Receipts  int      `json:"receipts"`
}
