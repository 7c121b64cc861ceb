package openaiapi

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/providers"
)

// request leaves out sampling and length, which the agent's versions decide.
type request struct {
	Model    string `json:"model"`
	Messages []struct {
		Role      string            `json:"role"`
		Content   any               `json:"content"`
		ToolCalls []json.RawMessage `json:"tool_calls"`
	} `json:"messages"`
	Stream        bool `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	User             string `json:"user"`
	SafetyIdentifier string `json:"safety_identifier"`
	N                int    `json:"n"`
	// Tools that are only offered go unused, as any model may leave them.
	ToolChoice     any            `json:"tool_choice"`
	FunctionCall   any            `json:"function_call"`
	ResponseFormat responseFormat `json:"response_format"`

	// These are Plinth's own, and mean what they do in startRun.
	Input        map[string]any  `json:"input"`
	Claims       json.RawMessage `json:"claims"`
	Conversation string          `json:"conversation"`
	Interactive  *bool           `json:"interactive"`
}

func readRequest(r *http.Request) (*request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	asked := &request{}
	switch err := jsonx.Unmarshal(body, asked); {
	case err != nil:
		return nil, fault.New(fault.Invalid, "the body is not a chat completion request: %.300s", err.Error())
	case asked.Model == "":
		return nil, fault.New(fault.Invalid, "model is required: the name of an agent, as GET /v1/models lists them")
	case asked.N > 1:
		return nil, fault.New(fault.Invalid, "n must be 1: a request is one run")
	case demandsCall(asked.ToolChoice) || demandsCall(asked.FunctionCall):
		return nil, fault.New(fault.Invalid, "an agent calls its own tools, and cannot call the client's; set tool_choice to auto or none")
	}
	return asked, nil
}

func demandsCall(choice any) bool { return choice != nil && choice != "auto" && choice != "none" }

// follows reports whether text goes out as it is written. JSON has to be checked first.
func (r *request) follows() bool { return r.Stream && !r.ResponseFormat.isJSON() }

// run makes the last message the input, and those before it the history.
func (r *request) run() (start engine.StartRunInput, err error) {
	var (
		instructions []string
		history      []providers.Message
	)
	for i, sent := range r.Messages {
		text, images, err := readContent(sent.Content)
		switch {
		case err != nil:
			return start, fault.New(fault.Invalid, "messages[%d]: %v", i, err)
		case sent.Role != "user" && images != nil:
			return start, fault.New(fault.Invalid, "messages[%d]: only a user's message may have images", i)
		case sent.Role == "system" || sent.Role == "developer":
			instructions = append(instructions, text)
		case sent.Role == "user" || sent.Role == "assistant" && len(sent.ToolCalls) == 0:
			history = append(history, providers.Message{Role: providers.Role(sent.Role), Text: text, Images: images})
		default:
			return start, fault.New(fault.Invalid, "messages[%d]: the role must be system, developer, user or assistant, and an agent takes no tool calls", i)
		}
	}
	last := len(history) - 1
	if last < 0 || history[last].Role != providers.User {
		return start, fault.New(fault.Invalid, "messages must end with one from the user")
	}
	if r.ResponseFormat.isJSON() {
		instructions = append(instructions, r.ResponseFormat.instruction())
	}
	if r.Input == nil {
		r.Input = map[string]any{"message": history[last].Text}
	} else if _, own := r.Input["message"]; !own && history[last].Text != "" {
		r.Input["message"] = history[last].Text
	}
	start = engine.StartRunInput{
		Agent: r.Model, Input: json.RawMessage(jsonx.Text(r.Input)), Claims: r.Claims, User: cmp.Or(r.User, r.SafetyIdentifier),
		Conversation: r.Conversation, Interactive: r.Interactive == nil || *r.Interactive, Wait: !r.Stream,
		Given: engine.Given{Instructions: strings.Join(instructions, "\n\n"), Images: history[last].Images},
	}
	if r.Conversation == "" && last > 0 { // a conversation has its own history
		start.Given.History = history[:last]
	}
	return start, nil
}

func readContent(content any) (text string, images []string, err error) {
	parts, isList := content.([]any)
	if text, isText := content.(string); isText || content == nil {
		return text, nil, nil
	} else if !isList {
		return "", nil, fault.New(fault.Invalid, "content must be a string or a list of parts")
	}
	var texts []string
	for _, part := range parts {
		fields, _ := part.(map[string]any)
		kind, _ := fields["type"].(string)
		value := fields[kind] // each kind of part is in a field of that name
		if image, isObject := value.(map[string]any); isObject && kind == "image_url" {
			value = image["url"]
		}
		switch text, isText := value.(string); {
		case isText && (kind == "text" || kind == "refusal"):
			texts = append(texts, text)
		case isText && kind == "image_url":
			images = append(images, text)
		default:
			return "", nil, fault.New(fault.Invalid, "a part must be {type: text, text} or {type: image_url, image_url: {url}}, not %.80s", jsonx.Text(part))
		}
	}
	return strings.Join(texts, "\n"), images, nil
}
