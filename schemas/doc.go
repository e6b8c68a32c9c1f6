// Package schemas defines every document that is passed between processes or read by other releases: a bundle's description,
// the journal, the runner's input and the commands' JSON output.
//
// The JSON Schemas beside this file are generated from these types by `make schemas`. A field is
// never removed or given another meaning, and readers ignore fields that they do not know.
//
// Every string is masked before it is put in a bundle or published, unless its field has the tag `mask:"safe"`.
package schemas
