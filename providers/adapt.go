package providers

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/wirename"
)

var noParameters = json.RawMessage(`{"type":"object","properties":{}}`)

// Can reports whether the model has a capability tag.
func (t *Target) Can(capability string) bool {
	return slices.Contains(t.Model.Capabilities, capability)
}

// TakesSchema reports whether JSON mode can be given the schema itself.
func (t *Target) TakesSchema() bool { return t.Can("schema") && !t.NoSchema }

// adapt fits a request to one model. What the vendor cannot enforce is asked
// for in words: Schema and RequireTool stay set only where it can.
func (t *Target) adapt(request Request) Request {
	request.Tools = cutTools(request, t.Model.MaxTools)
	for i := range request.Tools {
		tool := &request.Tools[i]
		tool.Name = wirename.Of(tool.Name)
		if len(tool.Parameters) == 0 {
			tool.Parameters = noParameters
		}
	}
	var instructions []string
	request.RequireTool = request.RequireTool && len(request.Tools) > 0
	if request.RequireTool && (t.ForceTools == "never" || t.ForceTools == "unlessReasoning" && t.Can("reasoning")) {
		instructions = append(instructions, "You must call one of the tools now.")
		request.RequireTool = false
	}
	if request.Schema != nil {
		// A grammar constrains a model without showing it the schema, so it is always told.
		instructions = append(instructions, "Answer with only a JSON object that matches this JSON Schema:\n"+string(request.Schema))
		if !t.Can("json") && !t.Can("schema") || len(request.Tools) > 0 && !t.SchemaWithTools {
			request.Schema = nil
		}
	}
	request.Messages = validHistory(request.Messages, t.Model, instructions)
	return request
}

// cutTools copies at most limit tools: the essential ones, then those already called, then those marked Keep.
// One place always stays for a tool that does the work.
func cutTools(request Request, limit int) []Tool {
	tools := slices.Clone(request.Tools)
	if limit == 0 || len(tools) <= limit {
		return tools
	}
	rank := map[string]int{}
	for _, tool := range tools {
		if tool.Keep {
			rank[tool.Name] = 1
		}
	}
	for turn, message := range request.Messages {
		for _, call := range message.ToolCalls {
			rank[call.Name] = 2 + turn
		}
	}
	places := limit - 1
	for _, tool := range tools {
		if tool.Essential && places > 0 {
			rank[tool.Name], places = math.MaxInt, places-1
		} else if tool.Essential {
			delete(rank, tool.Name)
		}
	}
	slices.SortStableFunc(tools, func(a, b Tool) int { return cmp.Compare(rank[b.Name], rank[a.Name]) })
	return tools[:limit]
}

// toolName maps a wire name back. A name that the model made up gets its dots too.
func toolName(wire string, offered []Tool) string {
	for _, tool := range offered {
		if wirename.Of(tool.Name) == wire {
			return tool.Name
		}
	}
	return strings.ReplaceAll(wire, "__", ".")
}

// Strict reports whether a schema lies within what every vendor's strict mode
// accepts: small, with closed objects, everything required, and no bounds.
func Strict(schema json.RawMessage) bool {
	value, err := jsonx.Decode(schema)
	root, _ := value.(map[string]any)
	budget := 100
	return err == nil && root["type"] == "object" && strictNode(root, 5, &budget)
}

func strictNode(value any, depth int, budget *int) bool {
	node, _ := value.(map[string]any)
	kind, _ := node["type"].(string)
	choices, _ := node["enum"].([]any)
	if *budget -= 1 + len(choices)/10; kind == "" || depth == 0 || *budget < 0 {
		return false
	}
	for keyword := range node {
		if !slices.Contains([]string{"type", "title", "description", "enum", "items", "properties", "required", "additionalProperties"}, keyword) {
			return false
		}
	}
	if kind == "array" {
		return strictNode(node["items"], depth-1, budget)
	}
	properties, _ := node["properties"].(map[string]any)
	required, _ := node["required"].([]any)
	for name, property := range properties {
		if !slices.Contains(required, any(name)) || !strictNode(property, depth-1, budget) {
			return false
		}
	}
	return kind != "object" || node["additionalProperties"] == false && properties != nil
}
