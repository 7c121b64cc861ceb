package expr

import (
	"fmt"
	"slices"
	"strings"
)

// CompileIdentity is CompileValue for a value that tells a server whose data a call is about.
// A server may read a blank as everyone, so each of its expressions fails if it gives null,
// or reads an empty text that it does not itself compare with "".
func CompileIdentity(value any) (*Program, error) { return (&Program{identifies: true}).compile(value) }

type identity struct {
	*expression
	required []Reference
}

func newIdentity(e *expression, references []Reference) identity {
	made := identity{expression: e}
	for _, read := range references {
		handlesEmpty := func(other Reference) bool {
			return other.path() == read.path() && slices.Contains(other.ComparedWith, "")
		}
		if read.ComparedWith == nil && !slices.ContainsFunc(references, handlesEmpty) {
			made.required = append(made.required, read)
		}
	}
	return made
}

func (i identity) eval(vars Vars) (any, error) {
	for _, read := range i.required {
		if value, _ := read.follow(vars); value == "" {
			return nil, failure(ErrorCode, i.source, fmt.Sprintf(`%s is empty, so nothing was sent; give one, or say what stands in for it: %[1]s == "" ? "guest" : %[1]s`, read.path()))
		}
	}
	value, err := i.expression.eval(vars)
	if value == nil && err == nil {
		return nil, failure(ErrorCode, i.source, "it is null, so nothing was sent")
	}
	return value, err
}

func (r Reference) path() string { return strings.Join(append([]string{r.Variable}, r.Keys...), ".") }
