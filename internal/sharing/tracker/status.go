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
)

// statusError is an answer that is not a success.
type statusError struct {
	status       int
	text, advice string
	limited      bool
}

func (e *statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("%d %s", e.status, http.StatusText(e.status)))
	if e.text != "" {
		text += ": " + e.text
	}
	if e.advice != "" {
		text += "; " + e.advice
	}
	return text
}

// Refused reports whether the tracker turned a request down for good: it is not allowed, too
// large or of the wrong kind. A bad token, a rate limit and an outage are not refusals.
func Refused(err error) bool { return hasStatus(err, 400, 403, 404, 405, 413, 415, 422) }

func hasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*statusError](err)
	return ok && !answer.limited && slices.Contains(statuses, answer.status)
}

// explain reads an answer that is not a success, and adds what the user can do about it.
func (a *api) explain(r request, response *http.Response) *statusError {
	defer response.Body.Close()
	answer := &statusError{status: response.StatusCode, text: messageOf(response.Body)}
	answer.limited = answer.status == http.StatusTooManyRequests || answer.status == http.StatusForbidden &&
		(response.Header.Get("Retry-After") != "" || response.Header.Get("X-RateLimit-Remaining") == "0" || strings.Contains(answer.text, "rate limit"))
	denied := slices.Contains([]int{401, 403, 404}, answer.status)
	switch {
	case r.anonymous || a.token.advice == "":
	case a.token.header == "" && answer.limited:
		answer.advice = "a token raises the limit: " + a.token.advice
	case a.token.header == "" && denied:
		answer.advice = "if it is private, " + a.token.advice
	case answer.status == http.StatusUnauthorized:
		answer.advice = "the token from " + a.token.from + " was not accepted: " + a.token.advice
	case denied && !answer.limited:
		answer.advice = "check that the token from " + a.token.from + " has access"
	}
	if hint := a.tokenHint(r); denied && !answer.limited && hint != "" {
		answer.advice = strings.TrimPrefix(answer.advice+". "+hint, ". ")
	}
	return answer
}

// tokenHint names a kind of token that a tracker refuses without saying why, or returns "".
func (a *api) tokenHint(r request) string {
	switch {
	case a.token.header == "":
	case kindOfHost(a.site.Host) == Jira && strings.HasPrefix(a.base, a.site.String()):
		return "A token with scopes also needs JIRA_CLOUD_ID, which " + a.site.String() + "/_edge/tenant_info shows"
	case r.stream && strings.HasPrefix(a.token.header, "Bearer github_pat_"):
		return "GitHub gives a private repository's attachments to no fine-grained token: use a classic one, or download the file in a browser"
	case r.method != http.MethodGet && strings.HasPrefix(a.token.header, "Bearer github_pat_"):
		return "A fine-grained token cannot write to a repository of which you are no member, whatever its permissions: " +
			"use `gh auth login`, or a classic token with the scope public_repo"
	}
	return ""
}

// messageOf returns what a tracker's error says, as one short and printable line.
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
