package mcpapi

import (
	"maps"

	"github.com/plinth/plinth/internal/schema"
	"github.com/plinth/plinth/internal/wirename"
)

const continueName = "continue_run"

// toolName keeps an agent clear of continue_run, as wirename does of knowledge_search.
func toolName(agent string) string {
	if agent == continueName {
		agent = "agent." + agent
	}
	return wirename.Of(agent)
}

var messageSchema = object{"type": "object", "required": []string{"message"}, "properties": object{
	"message": object{"type": "string", "description": "The whole request. The agent sees nothing else."},
}}

// argumentsOf turns an agent's inputSchema into a tool's. MCP demands an object whose properties
// are objects too, and the official clients refuse the whole list over one tool that differs.
func argumentsOf(declared object) (arguments object, wrapped bool) {
	if declared == nil {
		return messageSchema, false
	}
	if !schema.IsObject(declared) {
		return schema.Wrap("input", declared), true
	}
	arguments = maps.Clone(declared)
	arguments["type"] = "object"
	if properties, has := declared["properties"].(object); has {
		spelled := maps.Clone(properties)
		for name, property := range properties {
			switch property {
			case true:
				spelled[name] = object{}
			case false:
				spelled[name] = object{"not": object{}}
			}
		}
		arguments["properties"] = spelled
	}
	return arguments, false
}
