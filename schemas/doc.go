// Package schemas defines every document that crosses a process or a release: a bundle's
// description, the journal, the runner's input and the commands' JSON.
//
// The JSON Schemas beside this file are generated from these types by `make schemas`. A field is
// never removed or given another meaning, and readers ignore fields that they do not know.
//
// Every string is masked before it goes out, unless its field has the tag `mask:"safe"`.
package schemas
