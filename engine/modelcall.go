package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/providers"
)

// modelInput is the input of a MODEL span.
type modelInput struct {
	Messages []providers.Message `json:"messages"`
	// History counts the earlier turns that were sent, and Shrunk the tool results cut to fit.
	History int             `json:"history,omitzero"`
	Summary bool            `json:"summary,omitzero"`
	Shrunk  int             `json:"shrunk,omitzero"`
	Tools   []string        `json:"tools,omitzero"`
	Schema  json.RawMessage `json:"schema,omitzero"`
}

type modelAttributes struct {
	providers.Attempt
	Reply             bool    `json:"reply,omitzero"`
	FirstTokenMs      float64 `json:"firstTokenMs,omitzero"`
	CacheHit          bool    `json:"cacheHit,omitzero"`
	CachedInputTokens int     `json:"cachedInputTokens,omitzero"`
	ReasoningTokens   int     `json:"reasoningTokens,omitzero"`
	ResponseModel     string  `json:"responseModel,omitzero"`
	FinishReason      string  `json:"finishReason,omitzero"`
}

// modelCall makes a MODEL span of each attempt that the router reports.
type modelCall struct {
	run    *run
	ctx    context.Context
	abort  context.CancelCauseFunc
	parent *span
	shape  shape
	input  modelInput

	attributes modelAttributes
	// current is the attempt under way, and last the latest that ended.
	current, last *span
	streamed      int
}

// callModel returns the span of the attempt that answered.
func (r *run) callModel(ctx context.Context, parent *span, sh shape, input modelInput, call providers.Call) (_ *span, err error) {
	if call.Messages, err = r.inlineImages(ctx, call.Messages); err != nil {
		return nil, err
	}
	return r.observe(ctx, parent, sh, input, call, func(ctx context.Context, call providers.Call) error {
		_, err := r.engine.Models.Chat(ctx, call)
		return err
	})
}

func (r *run) observe(ctx context.Context, parent *span, sh shape, input modelInput, call providers.Call, send func(context.Context, providers.Call) error) (*span, error) {
	r.mu.Lock()
	used := r.InputTokens + r.OutputTokens
	r.mu.Unlock()
	if limit := r.program.limits.Tokens; used >= limit {
		return nil, exceeded("the run's use of "+strconv.Itoa(used)+" tokens", limit, "tokens")
	}
	sh.Kind = KindModel
	m := &modelCall{run: r, parent: parent, shape: sh, input: input}
	m.ctx, m.abort = context.WithCancelCause(r.traced(ctx, parent))
	defer m.abort(nil)

	call.Tenant, call.RunID, call.Definitions, call.Input, call.Observer = r.TenantID, r.ID, r.tools.Definitions, r.input, m
	call.Fresh = r.Origin == entrun.OriginTest
	if err := cmp.Or(send(m.ctx, call), m.ctx.Err()); err != nil {
		return nil, explain(m.ctx, err)
	}
	_, err := m.last.result()
	return m.last, err
}

// Began holds the attempt back until its span is durable.
func (m *modelCall) Began(attempt providers.Attempt) {
	m.attributes, m.streamed = modelAttributes{Attempt: attempt, Reply: m.shape.Reply}, 0
	m.shape.Name, m.shape.Attributes = attempt.Model, []byte(jsonx.Text(&m.attributes))
	var err error
	if m.current, err = m.run.begin(m.ctx, m.parent, m.shape); err == nil {
		err = m.run.setInput(m.current, &m.input)
	}
	if err == nil {
		err = m.run.commit(m.ctx)
	}
	if err != nil {
		m.abort(err)
	}
}

func (m *modelCall) Text(delta string) {
	if m.streamed += len(delta); m.streamed > m.run.program.limits.PayloadBytes {
		m.abort(exceeded("the model's answer", m.run.program.limits.PayloadBytes, "payloadBytes"))
	} else if m.shape.Reply && m.current != nil {
		m.run.reply.add(m.current.N, jsonx.Clean(delta))
		m.run.engine.feed.moved(m.run, false)
	}
}

func (m *modelCall) Ended(result providers.Result) {
	if m.last, m.current = m.current, nil; m.last == nil {
		return
	}
	var err error
	if result.Err != nil {
		err = explain(m.ctx, result.Err)
	}
	if unfinished(err) {
		return
	}
	a := &m.attributes
	a.FirstTokenMs, a.CacheHit, a.ResponseModel, a.FinishReason = clock.Milliseconds(result.FirstToken), result.CacheHit, result.ResponseModel, result.FinishReason
	a.CachedInputTokens, a.ReasoningTokens = result.Usage.CachedInput, result.Usage.Reasoning
	m.run.annotate(m.last, a)
	m.run.mu.Lock()
	m.last.InputTokens, m.last.OutputTokens, m.last.Cost, m.last.firstToken = result.Usage.Input, result.Usage.Output, result.Cost, result.FirstToken
	m.run.mu.Unlock()
	result.Message.Text = jsonx.Clean(result.Message.Text)
	if m.run.end(m.last, &result.Message, err); err != nil {
		// The router may pause before its next attempt, and watchers should drop this one's text now.
		m.run.flush()
	}
}

// message is the output of a finished MODEL span.
func (s *span) message() (message providers.Message, err error) {
	if live, ok := s.value.(*providers.Message); ok {
		return *live, nil
	}
	err = jsonx.Unmarshal(s.Output, &message)
	return message, err
}
