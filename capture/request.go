package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/image"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/schemas"
)

// request holds validated Options. They are validated first, so that a mistyped path does not waste a long run.
type request struct {
	Options
	key *bundle.Key
	// included holds absolute paths.
	included []string
	// test is the id of the one test that is bundled out of a pytest session, or empty. pytest runs it alone with testArgs.
	test     string
	testArgs []string
	// symptom is nil for an exception, a death or a hang.
	symptom *schemas.Symptom
}

func prepare(options Options, workDir string) (*request, error) {
	symptom, err := options.Symptom()
	if err != nil {
		return nil, err
	}
	if options.MaskData && options.NoMaskData {
		return nil, errors.New("--mask-data and --no-mask-data cannot be used together")
	}
	r := &request{Options: options, symptom: symptom}
	if r.Image != "" {
		if err := image.Check(r.Image); err != nil {
			return nil, fmt.Errorf("--image: %w", err)
		}
	}
	for _, pattern := range options.Include {
		paths, err := expand(pattern, workDir)
		if err != nil {
			return nil, err
		}
		r.included = append(r.included, paths...)
	}
	r.Logs = nil
	for _, log := range options.Logs {
		file, err := os.Open(untilde(log))
		if err == nil {
			_, err = file.Read(make([]byte, 1))
			_ = file.Close()
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("--log: %w", err)
		}
		r.Logs = append(r.Logs, untilde(log))
	}
	r.Output = untilde(r.Output)
	if folder := filepath.Dir(r.Output); !isDir(folder) {
		return nil, fmt.Errorf("cannot write %s: there is no folder %s", options.Output, folder)
	}
	if err := outgoing.MayReplace(r.Output); err != nil {
		return nil, err
	}
	r.key, err = trust.SigningKey(untilde(options.SSHKey))
	return r, err
}

// expand resolves an --include pattern from the current folder or, failing that, from the notebook's folder.
// It expands ~ and * itself, because a magic has no shell to do so.
func expand(pattern, workDir string) ([]string, error) {
	pattern = untilde(pattern)
	here, err := filepath.Abs(pattern)
	if err != nil {
		return nil, err
	}
	places := []string{here}
	if !filepath.IsAbs(pattern) {
		// Python reports its working folder's real path, whereas the shell may have reached the folder through a symlink.
		if current, err := filepath.EvalSymlinks(mustAbs(".")); err == nil {
			places = []string{filepath.Join(current, pattern), filepath.Join(workDir, pattern)}
		}
	}
	// The command that the card suggests has the path in the bundle's form, with the home folder masked.
	if rest, ok := strings.CutPrefix(filepath.ToSlash(pattern), redact.Home+"/"); ok {
		places = append(places, untilde("~/"+rest))
	}
	for _, place := range places {
		if _, err := os.Stat(place); err == nil {
			return []string{place}, nil
		}
		if matches, _ := filepath.Glob(place); len(matches) > 0 {
			return matches, nil
		}
	}
	return nil, fmt.Errorf("--include %s: no such file or folder", pattern)
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN_.-]+`)

// outputPath returns the bundle's path. A generated name never overwrites an earlier bundle.
func (r *request) outputPath(description schemas.Description) string {
	if r.Output != "" && !isDir(r.Output) {
		return r.Output
	}
	name := description.Source.Name
	if description.Source.Kind == schemas.SourceCommand {
		name = ""
	}
	name = strings.TrimSuffix(name, filepath.Ext(name))
	if r.test != "" {
		const maxLength = 100
		id := description.Failure.Test // the masked id
		name = strings.Replace(id[strings.LastIndexByte(fileOfTest(id), '/')+1:], ".py", "", 1)
		name = strings.ToValidUTF8(name[:min(len(name), maxLength)], "")
	}
	stem := strings.Trim(unsafeInName.ReplaceAllString(name, "-"), "-.")
	stem = filepath.Join(r.Output, cmp.Or(stem, unsafeInName.ReplaceAllString(description.Failure.Type, "")))
	path := stem + bundle.Suffix
	for n := 2; isFile(path); n++ {
		path = fmt.Sprintf("%s-%d%s", stem, n, bundle.Suffix)
	}
	return path
}
