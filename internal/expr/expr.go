// Package expr compiles and evaluates CEL, bare or inside ${{ }}, over jsonx values.
package expr

import (
	"slices"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
)

// ErrorCode marks an expression that does not compile or cannot be evaluated.
const ErrorCode = "EXPRESSION_ERROR"

// Vars gives the values of variables.
type Vars interface {
	ResolveName(name string) (any, bool)
}

// Map is the simplest Vars.
type Map map[string]any

// ResolveName implements Vars.
func (m Map) ResolveName(name string) (any, bool) {
	value, found := m[name]
	return value, found
}

// Program is a compiled expression or value. It is safe for concurrent use.
type Program struct {
	root       term
	references []Reference
	size       int
	// identifies is set by CompileIdentity.
	identifies bool
}

// term is a part of a value: a constant, an expression, or text, a list or an object of terms.
type term interface {
	eval(vars Vars) (any, error)
}

// Compile compiles bare CEL.
func Compile(source string) (*Program, error) {
	program := &Program{}
	root, err := program.compileExpression(source)
	if err != nil {
		return nil, err
	}
	program.root = root
	return program, nil
}

// CompileValue compiles a value whose strings may hold ${{ }}. A string that is
// exactly one ${{ }} keeps the type of its result.
func CompileValue(value any) (*Program, error) { return (&Program{}).compile(value) }

func (p *Program) compile(value any) (_ *Program, err error) {
	if p.root, err = p.compileValue(value); err != nil {
		return nil, err
	}
	return p, nil
}

// Eval returns a jsonx value. It may share memory with the variables and with
// other results, so callers must not change it.
func (p *Program) Eval(vars Vars) (any, error) { return p.root.eval(vars) }

// Bool evaluates a condition.
func (p *Program) Bool(vars Vars) (bool, error) {
	value, err := p.Eval(vars)
	if err != nil {
		return false, err
	}
	holds, isBool := value.(bool)
	if !isBool {
		return false, fault.New(ErrorCode, "a condition must be true or false, but gave %.80s", jsonx.Text(value))
	}
	return holds, nil
}

// Text evaluates to a string, writing any other value as JSON.
func (p *Program) Text(vars Vars) (string, error) {
	value, err := p.Eval(vars)
	if err != nil {
		return "", err
	}
	return jsonx.Text(value), nil
}

// Size is the length of the program's CEL, counting a short expression as a longer one, since each has a cost to compile.
func (p *Program) Size() int { return p.size }

// References lists every use of a variable.
func (p *Program) References() []Reference { return p.references }

// Selects tells which keys of a variable the program reads, sorted, and whether
// it also uses the variable in any other way.
func (p *Program) Selects(variable string) (keys []string, whole bool) {
	for _, reference := range p.references {
		switch {
		case reference.Variable != variable:
		case len(reference.Keys) == 0:
			whole = true
		default:
			keys = append(keys, reference.Keys[0])
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), whole
}

// Type is what is known of a result before evaluation.
type Type string

// The types that definitions ask for. Any other is named as CEL names it.
const (
	Dynamic Type = "dyn"
	Bool    Type = "bool"
	List    Type = "list"
	Object  Type = "map"
)

// Type tells what the program gives, or Dynamic where that depends on its variables.
func (p *Program) Type() Type {
	switch root := p.root.(type) {
	case *expression:
		return root.result
	case constant:
		return Type(adapter{}.NativeToValue(root.value).Type().TypeName())
	case list:
		return List
	case object:
		return Object
	default:
		return "string"
	}
}
