package script

import (
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"modernc.org/quickjs"

	"github.com/plinth/plinth/internal/child"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
)

// childName is the argv[0] that turns any binary with this package into a script process.
const childName = "plinth-script"

// headerLines is how many lines the Function constructor puts before a body.
const headerLines = 2

//go:embed harness.js
var harness string

var bodyLine = regexp.MustCompile(`<(?:input|eval)>:(\d+)`)

func init() {
	child.Serve(childName, func(req request, send func(reply)) {
		// The parent kills a late script, unless it is itself frozen.
		backstop := time.AfterFunc(req.Timeout+10*time.Second, child.Exit)
		defer backstop.Stop()
		send(evaluate(req))
	})
}

func evaluate(req request) reply {
	vm, err := quickjs.NewVM()
	if err != nil {
		return reply{Failure: describe(err, req)}
	}
	defer func() { _ = vm.Close() }()
	vm.SetMemoryLimit(uintptr(req.MemoryBytes))

	if req.ParseOnly {
		// The same text as the Function constructor makes, so that lines count alike.
		if _, err := vm.Compile("(function(input\n) {\n"+req.Body+"\n})", quickjs.EvalGlobal); err != nil {
			return reply{Failure: describe(err, req)}
		}
		return reply{}
	}
	result, err := vm.Call(harness, req.Body, req.Input)
	if err != nil {
		return reply{Failure: describe(err, req)}
	}
	output, _ := result.(string) // the harness returns nothing else
	return reply{Output: output}
}

func describe(err error, req request) *fault.Error {
	// With no room left for an error object, QuickJS throws null.
	if text := err.Error(); text == "null" || text == "" || strings.HasPrefix(text, "InternalError: out of memory") {
		return fault.New(fault.LimitExceeded, "the script needed more than %d MiB of memory", req.MemoryBytes>>20)
	}
	message := jsonx.Clean(fmt.Sprintf("%.2000s", err))
	if thrown, ok := errors.AsType[*quickjs.Error](err); ok {
		if match := bodyLine.FindStringSubmatch(thrown.Stack); match != nil {
			line, _ := strconv.Atoi(match[1])
			message += fmt.Sprintf(" (line %d)", line-headerLines)
		}
	}
	return fault.New(CodeError, "%s", message)
}
