package pysource

// Pasted is a top-level statement of code that a person has pasted, or a line among that code.
type Pasted struct {
	Code string `json:"code"`
	// Uncaught is Code without the handlers that print an error, and without pytest.raises. It is empty if there are none.
	Uncaught string `json:"uncaught"`
	// Unread means that Code could not be parsed as Python. Only Changes may then be set as well.
	Unread bool `json:"unread"`
	// Binds are the global names that it sets, and Changes those whose objects it may change.
	Binds   []string `json:"binds"`
	Changes []string `json:"changes"`
	// Needs are the global names that it reads when it runs, and NeedsLater those that its functions read. Both exclude built-ins.
	Needs      []string `json:"needs"`
	NeedsLater []string `json:"needs_later"`
	// Uses maps each name to one attribute that the statement reads from it, or to __call__ if it calls the name.
	Uses map[string]string `json:"uses"`
	// Imports are the modules that it imports unconditionally, and Stars are the modules of its `from MODULE import *` statements.
	Imports []string `json:"imports"`
	Stars   []string `json:"stars"`
	// IsExpression means that a REPL would print its value. IsIdle means that it also calls nothing, so it may be pasted output.
	IsExpression bool `json:"is_expression"`
	IsIdle       bool `json:"is_idle"`
	// IsTest means that it defines a test function with no parameters.
	IsTest bool `json:"is_test"`
}
