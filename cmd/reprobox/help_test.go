package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestHelpListsEveryFlagOnceAndTheCommonOnesFirst(t *testing.T) {
	for _, command := range newApp(streams{}).VisibleCommands() {
		var listed, want []string
		for _, match := range regexp.MustCompile(`(?m)^   --([a-z-]+)`).FindAllStringSubmatch(flagHelp(command), -1) {
			listed = append(listed, match[1])
		}
		for _, flag := range command.VisibleFlags() {
			want = append(want, flag.Names()[0])
		}
		if !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s lists %v, and has %v", command.Name, listed, want)
		}
		if common := commonFlags[command.Name]; !slices.Equal(listed[:len(common)], common) {
			t.Errorf("%s starts with %v, want %v", command.Name, listed, common)
		}
		_, others, _ := strings.Cut(flagHelp(command), "OTHER OPTIONS:")
		if strings.Count(others, "\n   --") > 4 || len(want) > 10 && others == "" {
			t.Errorf("%s needs its flags in commonFlags and flagGroups:\n%s", command.Name, flagHelp(command))
		}
	}
}
