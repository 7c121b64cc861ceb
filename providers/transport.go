package providers

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/outbound"
)

const (
	maxErrorBytes  = 64 << 10
	maxAnswerBytes = 64 << 20
	drainTime      = 50 * time.Millisecond
)

// Transport carries the requests of any SDK to a Target. It adds the
// provider's headers and the model's extra parameters, and turns an error
// status into a *Failure, so that every protocol fails alike.
type Transport struct {
	Target *Target
	// Fields are set in the JSON body, for what an SDK cannot express.
	Fields map[string]any
}

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(original *http.Request) (*http.Response, error) {
	request := original.Clone(original.Context())
	maps.Copy(request.Header, t.Target.header)
	outbound.PassTrace(request.Context(), request.Header)
	if extra := t.Target.Model.Parameters.Extra; len(t.Fields)+len(extra) > 0 {
		if err := patchBody(request, t.Fields, extra); err != nil {
			return nil, Failf(CodeBadRequest, "the request cannot be encoded: %v", err)
		}
	}
	response, err := t.Target.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status stands even if the body is cut
		return nil, t.Target.Classify(response.StatusCode, response.Header, body)
	}
	response.Body = &answerBody{ReadCloser: response.Body}
	return response, nil
}

// PostJSON is for the endpoints that no SDK covers.
func (t *Target) PostJSON(ctx context.Context, url string, question, answer any) error {
	body, err := jsonx.Marshal(question)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if t.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+t.APIKey)
	}
	response, err := Transport{Target: t}.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	return json.NewDecoder(response.Body).Decode(answer)
}

func patchBody(request *http.Request, layers ...map[string]any) error {
	defer func(original io.Closer) { _ = original.Close() }(request.Body)
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return err
	}
	for _, layer := range layers {
		if body, err = merge(body, layer); err != nil {
			return err
		}
	}
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.ContentLength = int64(len(body))
	request.Body, err = request.GetBody()
	return err
}

// merge lays fields over a JSON object. Objects merge, and null removes. The
// rest stays as raw JSON, since the order of a schema's keys steers a model.
func merge(object []byte, fields map[string]any) (merged []byte, err error) {
	if len(fields) == 0 {
		return object, nil
	}
	var members map[string]json.RawMessage
	if err := jsonx.Unmarshal(object, &members); err != nil {
		return nil, err
	}
	for name, value := range fields {
		switch inner, isObject := value.(map[string]any); {
		case value == nil:
			delete(members, name)
		case isObject && bytes.HasPrefix(members[name], []byte("{")):
			members[name], err = merge(members[name], inner)
		default:
			members[name], err = jsonx.Marshal(value)
		}
		if err != nil {
			return nil, err
		}
	}
	return jsonx.Marshal(members)
}

// answerBody bounds an answer, and lets its connection be used again.
type answerBody struct {
	io.ReadCloser
	size  int
	ended bool
}

func (b *answerBody) Read(buffer []byte) (int, error) {
	if b.size > maxAnswerBytes {
		return 0, Failf(CodeTruncated, "the answer is larger than %d MiB", maxAnswerBytes>>20)
	}
	n, err := b.ReadCloser.Read(buffer)
	b.size += n
	b.ended = err != nil
	return n, err
}

// Close first reads to the end, which an SDK stops just short of. It does not
// wait for a server that holds the stream open.
func (b *answerBody) Close() error {
	if !b.ended {
		giveUp := time.AfterFunc(drainTime, func() { _ = b.ReadCloser.Close() })
		defer giveUp.Stop()
		_, _ = io.Copy(io.Discard, b.ReadCloser)
	}
	return b.ReadCloser.Close()
}
