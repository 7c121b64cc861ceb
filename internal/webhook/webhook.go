// Package webhook delivers events to a team's own endpoint, signed as Standard
// Webhooks describes, at least once.
package webhook

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/riverqueue/river"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/outbound"
	"github.com/plinth/plinth/internal/secrets"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
)

// With River's backoff, ten attempts span about four hours.
const maxAttempts = 10

type delivery struct {
	ID     string `json:"id"`
	Tenant string `json:"tenant"`
	URL    string `json:"url"`
	Secret string `json:"secret"`
	// Body is text, since River keeps arguments as jsonb, which would reorder it.
	Body string `json:"body"`
}

func (delivery) Kind() string { return "webhook" }

// Enqueue sends an event once tx commits. secret is the name of the tenant's signing secret.
func Enqueue(ctx context.Context, tx *store.Tx, url, secret, event string, data any) error {
	tenant, _ := tenancy.From(ctx)
	body, err := jsonx.Marshal(map[string]any{"type": event, "timestamp": time.Now().UTC(), "data": data})
	if err != nil {
		return err
	}
	return tx.Enqueue(ctx, delivery{ID: id.New("msg"), Tenant: tenant, URL: url, Secret: secret, Body: string(body)}, &river.InsertOpts{MaxAttempts: maxAttempts})
}

type worker struct {
	river.WorkerDefaults[delivery]
	secrets *secrets.Store
	guard   *outbound.Guard
}

// AddWorker registers the job that delivers events.
func AddWorker(workers *river.Workers, store *secrets.Store, guard *outbound.Guard) {
	river.AddWorker(workers, &worker{secrets: store, guard: guard})
}

func (*worker) Timeout(*river.Job[delivery]) time.Duration { return 15 * time.Second }

func (w *worker) Work(ctx context.Context, job *river.Job[delivery]) error {
	d, now := job.Args, time.Now()
	key, err := w.secrets.Reveal(ctx, d.Tenant, d.Secret, "")
	if err != nil {
		return err
	}
	signer, err := standardwebhooks.NewWebhookRaw([]byte(key))
	if err != nil {
		return err
	}
	signature, err := signer.Sign(d.ID, now, []byte(d.Body))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.URL, strings.NewReader(d.Body))
	if err != nil {
		return river.JobCancel(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, d.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	response, err := w.guard.Client(d.Tenant).Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close() // only the status matters
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the webhook answered HTTP %d", response.StatusCode) // its own words might hold the secret
	}
	return nil
}
