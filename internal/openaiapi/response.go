package openaiapi

import (
	"cmp"
	"net/http"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/gateway"
	"github.com/plinth/plinth/internal/limits"
	"github.com/plinth/plinth/providers"
)

// completion is a whole answer, or one chunk of it. Its ID is the run's.
type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitzero"`
	Plinth  *outcome `json:"plinth,omitzero"`
}

func newCompletion(object, model string, row *ent.Run) *completion {
	return &completion{ID: row.ID, Object: object, Created: row.CreatedAt.Unix(), Model: model}
}

type choice struct {
	Index        int      `json:"index"`
	Message      *message `json:"message,omitzero"`
	Delta        *message `json:"delta,omitzero"`
	FinishReason *string  `json:"finish_reason"`
}

type message struct {
	Role    string  `json:"role,omitzero"`
	Content *string `json:"content,omitzero"`
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

func usageOf(row *ent.Run) *usage {
	return &usage{row.InputTokens, row.OutputTokens, row.InputTokens + row.OutputTokens}
}

// outcome is what OpenAI's protocol has no field for.
type outcome struct {
	RunID      string       `json:"run_id"`
	Status     string       `json:"status"`
	WaitingFor []waitingFor `json:"waiting_for,omitzero"`
}

type waitingFor struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

type errorBody struct {
	Error struct {
		Message string  `json:"message"`
		Type    string  `json:"type"`
		Param   *string `json:"param"`
		Code    string  `json:"code"`
		RunID   string  `json:"run_id,omitzero"`
	} `json:"error"`
}

var (
	errorTypes = map[int]string{
		http.StatusUnauthorized:    "authentication_error",
		http.StatusForbidden:       "permission_error",
		http.StatusTooManyRequests: "rate_limit_error",
	}
	// A vendor's 401 or 404 must not read as the caller's own.
	runStatuses = map[string]int{
		fault.Invalid:             http.StatusBadRequest,
		providers.CodeBadRequest:  http.StatusBadRequest,
		providers.CodeOverflow:    http.StatusBadRequest,
		providers.CodeRefused:     http.StatusBadRequest,
		engine.CodeNotInteractive: http.StatusBadRequest,
		fault.RateLimited:         http.StatusTooManyRequests,
		providers.CodeRateLimited: http.StatusTooManyRequests,
		limits.CodeBudget:         http.StatusTooManyRequests,
	}
)

func newErrorBody(status int, failure *fault.Error, runID string) (body errorBody) {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	body.Error.Message, body.Error.Code, body.Error.RunID = failure.Message, failure.Code, runID
	body.Error.Type = cmp.Or(errorTypes[status], kind)
	return body
}

// Refuse implements gateway.API.
func (a *API) Refuse(w http.ResponseWriter, err error) {
	status, public := gateway.Refusal(w.Header(), a.log, err)
	writeJSON(w, status, newErrorBody(status, public, ""))
}

func (a *API) fail(w http.ResponseWriter, row *ent.Run, err error) {
	status, body := a.failure(row, err)
	writeJSON(w, status, body)
}

// failure is the error of a run that was accepted.
func (a *API) failure(row *ent.Run, err error) (int, errorBody) {
	public := gateway.Public(a.log, err)
	status := cmp.Or(runStatuses[public.Code], http.StatusInternalServerError)
	return status, newErrorBody(status, public, row.ID)
}
