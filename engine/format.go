package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/schema"
	"github.com/plinth/plinth/spec"
)

// format is the shape that `choices` or `schema` demands of a model's answer.
type format struct {
	choices []string
	schema  *schema.Schema
	// wrapper names the one field that holds the answer, where that is not an
	// object; vendors take only objects.
	wrapper     string
	wire        json.RawMessage
	instruction string
}

func (c *compiler) format(source *spec.LLMStep) *format {
	f, wanted := &format{choices: source.Choices}, source.Schema
	switch {
	case len(source.Choices) > 0:
		f.wrapper, wanted = "choice", spec.Schema{"type": "string", "enum": source.Choices}
	case wanted == nil:
		return nil
	default:
		if f.schema = c.schema(wanted); !schema.IsObject(wanted) {
			f.wrapper = "value"
		}
	}
	if f.wrapper != "" {
		wanted = schema.Wrap(f.wrapper, wanted)
	}
	f.wire = json.RawMessage(jsonx.Text(wanted))
	f.instruction = schema.Instruction(f.wire)
	return f
}

// read returns the value of a valid answer, or an error for the model to act on.
func (f *format) read(text string) (any, error) {
	text = schema.Unfence(text)
	value, err := jsonx.Decode([]byte(text))
	if object, ok := value.(map[string]any); ok && f.wrapper != "" {
		if inner, wrapped := object[f.wrapper]; wrapped {
			value = inner
		}
	}
	if f.schema == nil {
		if err == nil {
			text = jsonx.Text(value)
		}
		return f.choose(text)
	}
	if err != nil {
		return nil, errors.New("it is not JSON")
	}
	return value, f.schema.Validate(value)
}

// choose also takes a bare word in any letter case, as models with no JSON mode give.
func (f *format) choose(text string) (any, error) {
	var near []string
	for _, choice := range f.choices {
		if text == choice {
			return choice, nil
		}
		if strings.EqualFold(strings.Trim(text, " .。`*"), choice) {
			near = append(near, choice)
		}
	}
	if len(near) == 1 {
		return near[0], nil
	}
	return nil, fmt.Errorf("%q is not one of %s", cut(text, 200), jsonx.Text(f.choices))
}
