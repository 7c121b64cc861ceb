package engine

import (
	"context"
	"errors"
	"log/slog"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
)

// Error codes of runs and spans.
const (
	CodeCanceled       = "CANCELED"
	CodeInterrupted    = "INTERRUPTED"
	CodeFailed         = "FAILED"
	CodeRejected       = "REJECTED"
	CodeSchema         = "SCHEMA_VIOLATION"
	CodeInvalidOutput  = "INVALID_OUTPUT"
	CodeUnknownTool    = "UNKNOWN_TOOL"
	CodeBadArguments   = "INVALID_ARGUMENTS"
	CodeNotInteractive = "NOT_INTERACTIVE"
	CodeNotRecorded    = "NOT_RECORDED"
	CodeCode           = "CODE_ERROR"
)

var (
	// errWaiting unwinds a branch that waits for a person. Its spans stay open,
	// and running it again picks up where it stopped.
	errWaiting = errors.New("waiting for a person")
	// errDropped means that this server no longer owns the run, and writes nothing more of it.
	errDropped = errors.New("the run left this server")
	errSkipped = errors.New("skipped")

	errCanceled      = fault.New(CodeCanceled, "the run was canceled")
	errSiblingFailed = fault.New(CodeCanceled, "stopped, because work beside it failed")
)

// unfinished tells the errors that leave a span open from those that end it.
func unfinished(err error) bool {
	return errors.Is(err, errWaiting) || errors.Is(err, errDropped)
}

// explain replaces a bare context error with the reason that the context ended.
func explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil {
		return err
	}
	cause := context.Cause(ctx)
	if reason, known := fault.As(cause), fault.As(err); reason != nil && known != nil && known.OutcomeUnknown {
		return &fault.Error{Code: reason.Code, Message: reason.Message, OutcomeUnknown: true}
	}
	return cause
}

// failureOf is what the record keeps of err. An internal cause goes to the log alone.
func failureOf(log *slog.Logger, runID string, err error) *fault.Error {
	if known := fault.As(err); known != nil {
		return &fault.Error{Code: jsonx.Clean(known.Code), Message: jsonx.Clean(known.Message), OutcomeUnknown: known.OutcomeUnknown}
	}
	log.Error("a run met an internal error", "run", runID, "error", err)
	return fault.New(fault.Internal, "internal error; the server's log has the cause")
}

// in says where an error happened, and keeps its code.
func in(place string, err error) error {
	known := fault.As(err)
	if known == nil {
		return err
	}
	return &fault.Error{Code: known.Code, Message: place + ": " + known.Message, OutcomeUnknown: known.OutcomeUnknown}
}

// errorValue is a failure as expressions see it.
func errorValue(failure *fault.Error) any {
	if failure == nil {
		return nil
	}
	return map[string]any{"code": failure.Code, "message": failure.Message, "outcomeUnknown": failure.OutcomeUnknown}
}
