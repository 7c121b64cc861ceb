package cli

import (
	"slices"
	"strings"

	"github.com/plinth/plinth/internal/fault"
)

// choice gives the API's enum value for one of a flag's words, or an error that lists them.
func choice(flag, given string, words ...string) (string, error) {
	value := enumValue(strings.TrimSpace(given))
	if slices.ContainsFunc(words, func(word string) bool { return enumValue(word) == value }) {
		return value, nil
	}
	last := len(words) - 1
	return "", fault.New(fault.Invalid, "%s takes %s or %s, not %.80q", flag, strings.Join(words[:last], ", "), words[last], given)
}

func enumValue(text string) string { return strings.ToUpper(strings.ReplaceAll(text, "-", "_")) }
