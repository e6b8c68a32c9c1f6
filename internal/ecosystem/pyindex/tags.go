package pyindex

import (
	"strconv"
	"strings"
)

// tags are the end of a wheel's name. Each may hold several, with dots between them.
type tags struct{ python, abi, platform string }

// tagsOf returns empty tags for a name with too few parts.
func tagsOf(wheel string) tags {
	if strings.Count(wheel, "-") < 4 {
		return tags{}
	}
	rest, platform := cutLast(strings.TrimSuffix(wheel, ".whl"))
	rest, abi := cutLast(rest)
	_, python := cutLast(rest)
	return tags{python, abi, platform}
}

func cutLast(name string) (rest, last string) {
	dash := strings.LastIndexByte(name, '-')
	return name[:dash], name[dash+1:]
}

// fit reports whether the wheel is for a minor version of Python 3.
func (t tags) fit(minor int) bool {
	for tag := range strings.SplitSeq(t.python, ".") {
		pure, cpython := strings.HasPrefix(tag, "py3"), strings.HasPrefix(tag, "cp3")
		if !pure && !cpython {
			continue
		}
		built, _ := strconv.Atoi(tag[len("py3"):])
		forward := pure || t.abi == "abi3"
		if built == minor || forward && built < minor {
			return true
		}
	}
	return false
}

func (t tags) platformRank() int {
	switch {
	case t.platform == "any":
		return 0
	case strings.Contains(t.platform, "linux") && strings.Contains(t.platform, "x86_64"):
		return 1
	}
	return 2
}

// pythonRank puts last the wheels for Python 2 and PyPy, whose code may be different.
func (t tags) pythonRank() int {
	if strings.Contains(t.python, "py3") || strings.Contains(t.python, "cp3") {
		return 0
	}
	return 1
}
