// Package providers puts every model vendor behind one interface, and routes
// each call to the first model that can answer it.
package providers

import (
	"encoding/json"
	"time"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/spec"
)

// Role says who wrote a message.
type Role string

// The roles of a conversation.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	ToolRole  Role = "tool"
)

// Message is one turn, in no vendor's shape. The journal stores it as JSON.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitzero"`
	// Images are http(s) or data URLs.
	Images    []string   `json:"images,omitzero"`
	ToolCalls []ToolCall `json:"toolCalls,omitzero"`
	// ToolCallID, ToolName and IsError describe a tool's result.
	ToolCallID string     `json:"toolCallID,omitzero"`
	ToolName   string     `json:"toolName,omitzero"`
	IsError    bool       `json:"isError,omitzero"`
	Reasoning  *Reasoning `json:"reasoning,omitzero"`
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID string `json:"id"`
	// Name is namespace.tool, or whatever name the model made up.
	Name string `json:"name"`
	// Arguments is the text that the model wrote, which may not be JSON.
	Arguments string `json:"arguments"`
}

// Reasoning goes back to the provider and model that made it, and to no other.
type Reasoning struct {
	Provider string          `json:"provider"`
	Model    string          `json:"model"`
	Text     string          `json:"text,omitzero"`
	Opaque   json.RawMessage `json:"opaque,omitzero"`
}

// Tool is offered to a model.
type Tool struct {
	Name        string
	Description string
	Parameters  json.RawMessage
	// Keep puts the tool first when the list is cut to a model's maxTools.
	Keep bool
	// Essential puts it before even those, since the prompt tells the model to use it.
	Essential bool
}

// Request is what a model is asked.
type Request struct {
	Messages []Message
	Tools    []Tool
	// RequireTool makes the model call one of the tools.
	RequireTool bool
	// Schema, with an object at its root, asks for a JSON answer. The caller validates it.
	Schema json.RawMessage
}

// Usage counts tokens. Input includes the cached ones, and Output the reasoning.
type Usage struct {
	Input       int `json:"input"`
	CachedInput int `json:"cachedInput,omitzero"`
	CacheWrite  int `json:"cacheWrite,omitzero"`
	Output      int `json:"output"`
	Reasoning   int `json:"reasoning,omitzero"`
}

// Call is one request to a Model or ModelRoute, on behalf of a run.
type Call struct {
	Request
	Tenant string
	RunID  string
	// Definitions are the versions that the run pinned.
	Definitions *spec.Set
	Model       string
	// Complexity and Input, the run's input, are for a route's rules.
	Complexity string
	Input      any
	Observer   Observer
	// Fresh bypasses the cache of answers, as a test must.
	Fresh bool
}

// Attempt is one try on one model; each becomes a MODEL span.
type Attempt struct {
	Provider   string          `json:"provider"`
	Model      string          `json:"model"`
	ModelID    string          `json:"modelID"`
	Scripted   bool            `json:"scripted,omitzero"`
	Route      string          `json:"route,omitzero"`
	Rule       string          `json:"rule,omitzero"`
	Parameters spec.Parameters `json:"parameters,omitzero"`
	// Skipped are the models ahead of this one whose breakers were open.
	Skipped []string `json:"skipped,omitzero"`
}

// Result is how an attempt ended.
type Result struct {
	Message Message
	Usage   Usage
	Cost    float64
	// ResponseModel is the name that the vendor's reply gave.
	ResponseModel string
	FinishReason  string
	FirstToken    time.Duration
	CacheHit      bool
	Err           *fault.Error
}

// Observer follows a call. Its methods are called one at a time, and before
// Chat returns: Began, any number of Text, and Ended, for each attempt.
type Observer interface {
	Began(Attempt)
	Text(delta string)
	Ended(Result)
}
