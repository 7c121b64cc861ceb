package expr

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/suggest"
)

// variables are all that any expression may see. Which of them exist in a given
// place is checked when definitions are validated.
var variables = []string{"input", "run", "nodes", "steps", "item", "index", "previous", "output", "request", "calls", "skills", "error"}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.CustomTypeAdapter(adapter{}),
		cel.OptionalTypes(), ext.Strings(), ext.Lists(), ext.Math(), ext.TwoVarComprehensions(),
		cel.CrossTypeNumericComparisons(true),
		cel.ParserExpressionSizeLimit(maxSourceLength),
		cel.ParserRecursionLimit(maxNesting),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	}
	for _, name := range variables {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	return cel.NewEnv(append(options, functions()...)...)
})

// expression is one piece of CEL.
type expression struct {
	source  string
	program cel.Program
	result  Type
	// path is set where the whole expression is like nodes.a.output.
	path *Reference
}

func (p *Program) compileExpression(source string) (term, error) {
	source = strings.TrimSpace(source)
	switch p.size += max(len(source), minSize); {
	case p.size > MaxSize:
		return nil, fault.New(fault.LimitExceeded, "one value may hold %d expressions, or %d MiB of them", MaxSize/minSize, MaxSize>>20)
	case source == "":
		return nil, fault.New(ErrorCode, "the expression is empty")
	case strings.HasPrefix(source, opening):
		return nil, fault.New(ErrorCode, "this is already an expression: write it without %s %s", opening, closing)
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, failure(ErrorCode, source, explain(issues.Errors()[0].Message))
	}
	root := ast.NavigateAST(checked.NativeRep())
	program, err := env.Program(checked, cel.CustomDecoratorV2(decorate), cel.EvalOptions(cel.OptOptimize), cel.CostTracking(buildCost{}), cel.CostLimit(maxCost))
	if err != nil {
		return nil, failure(ErrorCode, source, err.Error())
	}
	references := findReferences(root)
	p.references = append(p.references, references...)
	compiled := &expression{source: source, program: program, result: Type(checked.OutputType().TypeName())}
	if isPath(root) && len(references) == 1 {
		compiled.path = &references[0]
	}
	if p.identifies {
		return newIdentity(compiled, references), nil
	}
	return compiled, nil
}

func (e *expression) eval(vars Vars) (any, error) {
	if e.path != nil {
		if value, found := e.path.follow(vars); found {
			return value, nil
		}
	}
	result, _, err := e.program.Eval(activation{vars})
	if err != nil {
		return nil, e.classify(err)
	}
	value, err := toValue(result)
	if err != nil {
		return nil, e.classify(err)
	}
	return value, nil
}

func (e *expression) classify(err error) error {
	if _, cancelled := errors.AsType[interpreter.EvalCancelledError](err); cancelled {
		return failure(fault.LimitExceeded, e.source, "it takes more work than one expression may")
	}
	if known := fault.As(err); known != nil {
		return failure(known.Code, e.source, known.Message)
	}
	return failure(ErrorCode, e.source, err.Error())
}

func failure(code, source, reason string) error {
	return fault.New(code, "in `%.120s`: %.400s", source, reason)
}

var (
	undeclared   = regexp.MustCompile(`^undeclared reference to '([^']*)'`)
	foreignToken = regexp.MustCompile(`token recognition error at: '\pL`)
)

// habits from other languages, by what the parser says of them.
var habits = map[string]string{
	"error at: '=": "compare with ==", "input 'and'": "write && for and", "input 'or'": "write || for or",
	"error at: '“": "use straight quotes", "error at: '‘": "use straight quotes",
}

func explain(message string) string {
	if match := undeclared.FindStringSubmatch(message); match != nil {
		return match[0] + cmp.Or(suggest.Guess(match[1], variables), "; it is neither a variable nor a function, and text needs quotes")
	}
	if foreignToken.MatchString(message) {
		return message + `; write a name that is not ASCII in brackets, like nodes["名字"]`
	}
	for sign, hint := range habits {
		if strings.Contains(message, sign) {
			return message + "; " + hint
		}
	}
	return message
}

type activation struct{ Vars }

func (activation) Parent() interpreter.Activation { return nil }
