package mcpclient

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/plinth/plinth/internal/outbound"
)

const maxErrorBodyBytes = 64 << 10

// streamable listens for notifications without giving up the newest revision:
// the library only opens that stream once an older one has been agreed.
type streamable struct{ *transport.StreamableHTTP }

func (streamable) RequiresLegacyProtocol() bool { return false }

func connectStreamable(target Target) (transport.Interface, error) {
	options := []transport.StreamableHTTPCOption{
		transport.WithHTTPBasicClient(httpClient(target)),
		transport.WithHTTPLogger(silent),
		transport.WithHTTPMaxMessageBytes(maxMessageBytes),
	}
	if target.Listen {
		//nolint:staticcheck // servers on revisions before 2026-07-28 announce changes only on this stream
		options = append(options, transport.WithContinuousListening(), transport.WithContinuousListeningBackoff(minListenPause, maxListenPause))
	}
	connection, err := transport.NewStreamableHTTP(target.URL, options...)
	return streamable{connection}, err
}

func (s *Session) connectSSE(target Target) (transport.Interface, error) {
	connection, err := transport.NewSSE(target.URL,
		transport.WithHTTPClient(httpClient(target)),
		transport.WithSSELogger(silent),
		transport.WithMaxMessageBytes(maxMessageBytes),
		transport.WithResponseTimeout(math.MaxInt64)) // each call's context has the deadline
	if err != nil {
		return nil, err
	}
	connection.SetConnectionLostHandler(func(err error) {
		s.end(fmt.Errorf("the event stream ended: %w", err))
		_ = connection.Close() // wakes the calls that wait on it, and never fails
	})
	return connection, nil
}

func httpClient(target Target) *http.Client {
	client := *target.HTTP
	client.Transport = &roundTripper{next: client.Transport, header: target.Header}
	return &client
}

// delivery follows how far a request got.
type delivery struct{ writing, accepted atomic.Bool }

type deliveryKey struct{}

func withDelivery(ctx context.Context, progress *delivery) context.Context {
	return context.WithValue(ctx, deliveryKey{}, progress)
}

func deliveryOf(ctx context.Context) *delivery {
	progress, _ := ctx.Value(deliveryKey{}).(*delivery)
	return progress
}

func (d *delivery) mayHaveArrived() bool { return d.writing.Load() || d.accepted.Load() }

// statusError is a refusal or failure at the level of HTTP.
type statusError struct {
	status int
	body   string
}

func (e *statusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", e.status, strings.TrimSpace(e.body)), ": ")
}

// roundTripper adds the session's headers to every request, and keeps what the
// library would drop: the status, and whether a request can have arrived.
type roundTripper struct {
	next   http.RoundTripper
	header http.Header
}

func (r *roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	progress := deliveryOf(ctx)
	if progress != nil {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GetConn: func(string) { progress.writing.Store(false) },
			GotConn: func(httptrace.GotConnInfo) { progress.writing.Store(true) },
		})
	}
	request = request.WithContext(ctx)
	request.Header = maps.Clone(request.Header)
	maps.Copy(request.Header, r.header)
	if progress != nil { // a session outlives the run that opened it
		outbound.PassTrace(ctx, request.Header)
	}
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	status := response.StatusCode
	if progress != nil {
		progress.writing.Store(false)
		// A 5xx may come from a proxy that did pass the request on.
		if status < http.StatusMultipleChoices || status >= http.StatusInternalServerError {
			progress.accepted.Store(true)
		}
	}
	if status < http.StatusBadRequest || progress == nil && steersNegotiation(status) {
		return response, nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBodyBytes)) // the status is the news
	_ = response.Body.Close()
	return nil, &statusError{status: status, body: string(body)}
}

// steersNegotiation tells the statuses from which the library learns what a server supports.
func steersNegotiation(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}
