package openaiapi

import (
	"encoding/json"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/schema"
)

// responseFormat reaches the model as an instruction, since the agent's versions decide a step's schema.
type responseFormat struct {
	Type       string `json:"type"`
	JSONSchema struct {
		Schema json.RawMessage `json:"schema"`
	} `json:"json_schema"`
}

func (f *responseFormat) isJSON() bool { return f.Type == "json_object" || f.Type == "json_schema" }

func (f *responseFormat) instruction() string {
	if f.JSONSchema.Schema == nil {
		return "Answer with a JSON object alone."
	}
	return schema.Instruction(f.JSONSchema.Schema)
}

// check gives a run's output as the caller asked for it, who will parse it unseen.
func (f *responseFormat) check(output string) (string, error) {
	if !f.isJSON() {
		return output, nil
	}
	if output = schema.Unfence(output); !json.Valid([]byte(output)) {
		return "", fault.New(engine.CodeInvalidOutput, "response_format asks for JSON, but the run succeeded with other text: %.100q", output)
	}
	return output, nil
}
