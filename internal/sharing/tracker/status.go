package tracker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/reprobox/reprobox/internal/base/hint"
)

// statusError is a response with an error status.
type statusError struct {
	status  int
	text    string
	hints   []string
	limited bool
}

func (e *statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("%d %s", e.status, http.StatusText(e.status)))
	if e.text != "" {
		text += ": " + e.text
	}
	return hint.Join(text, e.hints...)
}

// Refused reports whether the tracker rejected a request permanently: it is not allowed, too large or of the wrong kind.
// A bad token, a rate limit and an outage are not refusals.
func Refused(err error) bool { return hasStatus(err, 400, 403, 404, 405, 413, 415, 422) }

func hasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*statusError](err)
	return ok && !answer.limited && slices.Contains(statuses, answer.status)
}

// explain turns an error response into a statusError, with hints on what the user can do.
func (a *api) explain(r request, response *http.Response) *statusError {
	defer response.Body.Close()
	answer := &statusError{status: response.StatusCode, text: messageOf(response.Body)}
	answer.limited = answer.status == http.StatusTooManyRequests || answer.status == http.StatusForbidden &&
		(response.Header.Get("Retry-After") != "" || response.Header.Get("X-RateLimit-Remaining") == "0" || strings.Contains(answer.text, "rate limit"))
	denied := slices.Contains([]int{401, 403, 404}, answer.status)
	switch {
	case r.anonymous || a.token.advice == "":
	case a.token.header == "" && answer.limited:
		answer.hints = []string{"to raise the limit with a token, " + a.token.advice}
	case a.token.header == "" && denied:
		answer.hints = []string{"if the project is private, " + a.token.advice}
	case answer.status == http.StatusUnauthorized:
		answer.hints = []string{"the token from " + a.token.from + " was not accepted: " + a.token.advice}
	case denied && !answer.limited:
		answer.hints = []string{"check that the token from " + a.token.from + " has access"}
	}
	if advice := a.tokenHint(r); denied && !answer.limited && advice != "" {
		answer.hints = append(answer.hints, advice)
	}
	return answer
}

// tokenHint returns advice for a kind of token that the tracker refuses without giving a reason, or "".
func (a *api) tokenHint(r request) string {
	switch {
	case a.token.header == "":
	case kindOfHost(a.site.Host) == Jira && strings.HasPrefix(a.base, a.site.String()):
		return "for a token with scopes, also set JIRA_CLOUD_ID, which " + a.site.String() + "/_edge/tenant_info shows"
	case r.stream && strings.HasPrefix(a.token.header, "Bearer github_pat_"):
		return "use a classic token or download the file in a browser: a fine-grained token cannot read a private repository's attachments"
	case r.method != http.MethodGet && strings.HasPrefix(a.token.header, "Bearer github_pat_"):
		return "use `gh auth login`, or a classic token with the scope public_repo: " +
			"a fine-grained token cannot write to a repository unless you are a member, whatever its permissions"
	}
	return ""
}

// messageOf returns the message in a tracker's error response, as one short, printable line.
func messageOf(body io.Reader) string {
	var document map[string]any
	_ = json.NewDecoder(body).Decode(&document)
	var words []string
	var collect func(key string, value any)
	collect = func(key string, value any) {
		switch value := value.(type) {
		case string:
			words = append(words, strings.TrimPrefix(key+": "+value, ": "))
		case []any:
			for _, item := range value {
				collect(key, item)
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				collect(key, value[key])
			}
		}
	}
	for _, key := range []string{"message", "error", "error_description", "errorMessages", "errors"} {
		collect("", document[key])
	}
	text := []rune(strings.Join(strings.FieldsFunc(strings.Join(words, ", "), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
	return string(text[:min(len(text), 400)])
}
