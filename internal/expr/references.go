package expr

import (
	"encoding/json"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// Reference is a use of a variable, with the constant keys that follow it:
// nodes.a["output"] has the variable nodes and the keys a and output.
type Reference struct {
	Variable string
	Keys     []string
	// ComparedWith has the literal texts on the other side of an ==, != or in.
	ComparedWith []string
}

// follow reads the reference without the interpreter. Where it cannot, the
// interpreter runs and says why.
func (r Reference) follow(vars Vars) (any, bool) {
	value, found := vars.ResolveName(r.Variable)
	for _, key := range r.Keys {
		object, _ := value.(map[string]any)
		value, found = object[key]
	}
	switch value.(type) {
	case nil, bool, string, int64, json.Number, []any, map[string]any:
		return value, found
	}
	return nil, false
}

func findReferences(root ast.NavigableExpr) []Reference {
	var references []Reference
	for _, identifier := range ast.MatchDescendants(root, ast.KindMatcher(ast.IdentKind)) {
		if name := identifier.AsIdent(); slices.Contains(variables, name) && !isLoopVariable(identifier) {
			keys, whole := keysAfter(identifier)
			references = append(references, Reference{name, keys, comparedWith(whole)})
		}
	}
	return references
}

// isLoopVariable tells the item of list.map(item, item.id) from the variable item.
func isLoopVariable(identifier ast.NavigableExpr) bool {
	name := identifier.AsIdent()
	for child := identifier; ; {
		parent, found := child.Parent()
		if !found {
			return false
		}
		if parent.Kind() == ast.ComprehensionKind {
			loop := parent.AsComprehension()
			if child.ID() != loop.IterRange().ID() && child.ID() != loop.AccuInit().ID() &&
				(name == loop.IterVar() || name == loop.IterVar2() || name == loop.AccuVar()) {
				return true
			}
		}
		child = parent
	}
}

// keysAfter also returns the expression that ends with the last key.
func keysAfter(operand ast.NavigableExpr) (keys []string, whole ast.NavigableExpr) {
	for {
		parent, found := operand.Parent()
		if !found {
			return keys, operand
		}
		key, isKey := constantKey(parent)
		if !isKey {
			return keys, operand
		}
		keys, operand = append(keys, key), parent
	}
}

func comparedWith(operand ast.NavigableExpr) (texts []string) {
	parent, found := operand.Parent()
	if !found || parent.Kind() != ast.CallKind {
		return nil
	}
	var others []ast.Expr
	switch call := parent.AsCall(); call.FunctionName() {
	case operators.Equals, operators.NotEquals:
		others = call.Args()
	case operators.In:
		others = call.Args()[1].AsList().Elements()
	}
	for _, other := range others {
		if text, isText := other.AsLiteral().(types.String); isText {
			texts = append(texts, string(text))
		}
	}
	return texts
}

// constantKey reads the k of x.k, x.?k, x["k"] and x[?"k"].
func constantKey(e ast.Expr) (string, bool) {
	if e.Kind() == ast.SelectKind {
		return e.AsSelect().FieldName(), true
	}
	if e.Kind() == ast.CallKind {
		switch call := e.AsCall(); call.FunctionName() {
		case operators.Index, operators.OptIndex, operators.OptSelect:
			key, isText := call.Args()[1].AsLiteral().(types.String)
			return string(key), isText
		}
	}
	return "", false
}

func isPath(e ast.Expr) bool {
	for e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() {
		e = e.AsSelect().Operand()
	}
	return e.Kind() == ast.IdentKind
}
