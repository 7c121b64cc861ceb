package plinth_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"
)

// exampleT is as much of a *testing.T as plinthtest needs, since an example gets none.
type exampleT struct {
	testing.TB
	ctx      context.Context
	cleanups []func()
}

func newExampleT() (t *exampleT, end func()) {
	ctx, cancel := context.WithCancel(context.Background())
	t = &exampleT{ctx: ctx}
	return t, func() {
		cancel()
		for _, cleanup := range slices.Backward(t.cleanups) {
			cleanup()
		}
	}
}

func (t *exampleT) Context() context.Context { return t.ctx }
func (t *exampleT) Cleanup(cleanup func())   { t.cleanups = append(t.cleanups, cleanup) }
func (*exampleT) Helper()                    {}
func (*exampleT) Name() string               { return "example" }
func (*exampleT) Output() io.Writer          { return os.Stderr }
func (*exampleT) FailNow()                   { panic("the example failed") }

func (*exampleT) Errorf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
