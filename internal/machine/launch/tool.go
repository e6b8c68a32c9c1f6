package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// Tool calls one of the functions in python/reprobox/_tools.py, in a process of its own.
func Tool(ctx context.Context, place Place, name string, input, output any) error {
	var parent string
	if place.Sandbox != nil {
		parent = place.Sandbox.Writable
	}
	folder, err := os.MkdirTemp(parent, "reprobox-tool-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	place.Dir = cmp.Or(place.Dir, folder)
	runner, err := runnerScript()
	if err != nil && place.Sandbox == nil {
		// Capture and export read code through a tool, and must work for a user who has no cache.
		runner = filepath.Join(folder, "runner", "run.py")
		err = unpack(filepath.Dir(runner))
	}
	if err != nil {
		return err
	}
	result, err := place.start(ctx, job{runner: runner, folder: folder, tool: name, input: input}, Terminal{})
	if err != nil {
		return err
	}
	data, err := os.ReadFile(filepath.Join(folder, "output.json"))
	if err == nil {
		return json.Unmarshal(data, output)
	}
	if result.Limit != "" {
		return &ToolError{Reason: "it reached the " + result.Limit + " limit", AtLimit: true}
	}
	stderr := strings.TrimSpace(result.Stderr)
	return &ToolError{Reason: cmp.Or(result.Exit.Signal, stderr[strings.LastIndexByte(stderr, '\n')+1:], "it returned no result"), Output: result.Stdout + result.Stderr}
}

// ToolError means that a tool started, and failed in its environment.
type ToolError struct {
	Reason string
	// Output is the end of what it printed.
	Output string
	// AtLimit is set if the tool was killed for exceeding a limit.
	AtLimit bool
}

func (e *ToolError) Error() string { return e.Reason }
