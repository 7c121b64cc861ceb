// Package openaiapi serves agents to OpenAI's clients: /v1/chat/completions and /v1/models.
package openaiapi

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/ent"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/release"
)

// Offered lists the agents that the caller may start on a channel.
type Offered func(ctx context.Context, channel string) ([]*engine.Release, error)

// API implements gateway.API.
type API struct {
	*http.ServeMux
	// KeepAlive is the silence after which a stream sends a comment, so that no proxy takes it for dead.
	KeepAlive time.Duration

	engine  *engine.Engine
	offered Offered
	log     *slog.Logger
}

// New makes an API.
func New(runs *engine.Engine, offered Offered, log *slog.Logger) *API {
	a := &API{ServeMux: http.NewServeMux(), KeepAlive: 15 * time.Second, engine: runs, offered: offered, log: log}
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"POST /v1/chat/completions": a.complete,
		"GET /v1/models":            a.listModels,
		"GET /v1/models/{agent}":    a.getModel,
		"/":                         unknownPath,
	} {
		a.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil {
				a.Refuse(w, err)
			}
		})
	}
	return a
}

func unknownPath(_ http.ResponseWriter, r *http.Request) error {
	return fault.New(fault.NotFound, "there is no %s %.100s; Plinth serves POST /v1/chat/completions and GET /v1/models, so the base URL ends in /v1", r.Method, r.URL.Path)
}

type model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int    `json:"created"`
	OwnedBy string `json:"owned_by"`
}

func modelOf(reference string) model { return model{ID: reference, Object: "model", OwnedBy: "plinth"} }

func (a *API) listModels(w http.ResponseWriter, r *http.Request) error {
	models := []model{}
	for _, channel := range [...][2]string{{release.Prod, ""}, {release.Dev, "@dev"}} {
		agents, err := a.offered(r.Context(), channel[0])
		if err != nil {
			return err
		}
		for _, agent := range agents {
			models = append(models, modelOf(agent.Agent+channel[1]))
		}
	}
	writeJSON(w, http.StatusOK, map[string]any{"object": "list", "data": models})
	return nil
}

func (a *API) getModel(w http.ResponseWriter, r *http.Request) error {
	err := a.engine.MayStart(r.Context(), r.PathValue("agent"))
	if err == nil {
		writeJSON(w, http.StatusOK, modelOf(r.PathValue("agent")))
	}
	return err
}

func (a *API) complete(w http.ResponseWriter, r *http.Request) error {
	asked, err := readRequest(r)
	if err != nil {
		return err
	}
	start, err := asked.run()
	if err != nil {
		return err
	}
	start.IdempotencyKey = r.Header.Get("Idempotency-Key")
	row, err := a.engine.Start(r.Context(), start)
	if err != nil {
		return err
	}
	w.Header().Set("X-Request-Id", row.ID)
	// OpenAI's SDKs send a failed request again by default, which would repeat the run's side effects.
	w.Header().Set("X-Should-Retry", "false")
	if asked.Stream {
		a.stream(r.Context(), w, asked, row)
		return nil
	}
	result, text, err := a.conclude(r.Context(), asked, row)
	if err != nil {
		a.fail(w, row, err)
		return nil
	}
	answer := newCompletion("chat.completion", asked.Model, row)
	answer.Choices = []choice{{Message: &message{Role: "assistant", Content: &text}, FinishReason: new("stop")}}
	answer.Usage, answer.Plinth = usageOf(row), result
	writeJSON(w, http.StatusOK, answer)
	return nil
}

// conclude gives the outcome of a run that has settled, and what is left to say: what it waits for, or an output that has not streamed.
func (a *API) conclude(ctx context.Context, asked *request, row *ent.Run) (result *outcome, text string, err error) {
	if failure, err := engine.Failure(row); err != nil {
		return nil, "", err
	} else if failure != nil {
		return nil, "", failure
	}
	result = &outcome{RunID: row.ID, Status: string(row.Status)}
	if row.Status == entrun.StatusSucceeded {
		if !asked.follows() {
			text, err = asked.ResponseFormat.check(engine.OutputText(row))
		}
		return result, text, err
	}
	waits, err := a.engine.WaitingFor(ctx, row)
	for _, w := range waits {
		result.WaitingFor = append(result.WaitingFor, waitingFor{w.ID, string(w.Kind), w.Message})
	}
	return result, engine.Describe(waits), err
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	encoded, _ := jsonx.Marshal(value) // only plain data is passed
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encoded) // the client has gone
}
