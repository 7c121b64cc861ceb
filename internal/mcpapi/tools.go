package mcpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/ent"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/knowledge"
)

func (a *API) agentTool(release *engine.Release, channel, user string) server.ServerTool {
	agent := release.Definitions.Agents[release.Agent]
	declared := agent.Flow(release.Definitions).InputSchema
	arguments, wrapped := argumentsOf(declared)
	tool := a.tool(toolName(release.Agent), cmp.Or(agent.Description, "Hand a request to the agent "+release.Agent+"."), arguments,
		func(ctx context.Context, input json.RawMessage) (*mcp.CallToolResult, error) {
			var sent struct {
				Input   json.RawMessage `json:"input"`
				Message any             `json:"message"`
			}
			switch err := readArguments(input, &sent); {
			case err != nil:
				return nil, err
			case wrapped:
				input = sent.Input
			case declared == nil && sent.Message == nil:
				return nil, fault.New(fault.Invalid, "message is required")
			}
			row, err := a.Engine.Start(ctx, engine.StartRunInput{Agent: release.Agent + "@" + channel, Input: input, User: user, Interactive: true, Wait: true})
			if err != nil {
				return nil, err
			}
			return a.result(ctx, row)
		})
	tool.Tool.Annotations.Title = release.Agent
	return tool
}

func (a *API) continueTool() server.ServerTool {
	schema := object{"type": "object", "required": []string{"runID"}, "properties": object{
		"runID":  object{"type": "string"},
		"answer": object{"type": "string", "description": "The user's answer, if the run asked a question."},
	}}
	return a.tool(continueName, "Answer the question of an agent's run, or see what became of a run that waited for approval.", schema,
		func(ctx context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error) {
			var sent struct {
				RunID  string `json:"runID"`
				Answer string `json:"answer"`
			}
			if err := readArguments(arguments, &sent); err != nil {
				return nil, err
			}
			if sent.RunID == "" {
				return nil, fault.New(fault.Invalid, "runID is required")
			}
			if sent.Answer != "" {
				if _, err := a.Engine.Decide(ctx, sent.RunID, engine.Answer(sent.Answer), false); err != nil {
					return nil, err
				}
			}
			row, err := a.Engine.Settled(ctx, sent.RunID)
			if err != nil {
				return nil, err
			}
			return a.result(ctx, row)
		})
}

// result tells of a run that has ended or waits.
func (a *API) result(ctx context.Context, row *ent.Run) (*mcp.CallToolResult, error) {
	facts := object{"runID": row.ID, "status": row.Status}
	failure, err := engine.Failure(row)
	switch {
	case err != nil:
		return nil, err
	case failure != nil:
		facts["error"] = failure
		result := mcp.NewToolResultStructured(facts, failure.Code+": "+failure.Message)
		result.IsError = true
		return result, nil
	case row.Status == entrun.StatusSucceeded:
		facts["output"] = row.Output
		return mcp.NewToolResultStructured(facts, engine.OutputText(row)), nil
	}
	waits, err := a.Engine.WaitingFor(ctx, row)
	waiting := make([]object, len(waits))
	for i, w := range waits {
		waiting[i] = object{"id": w.ID, "kind": w.Kind, "message": w.Message}
	}
	facts["waitingFor"] = waiting
	return mcp.NewToolResultStructured(facts, engine.Describe(waits)+"\n\n(To go on, call "+continueName+" with the runID "+row.ID+".)"), err
}

func (a *API) searchTool(bases []*knowledge.Base) server.ServerTool {
	var names, described []string
	for _, base := range bases {
		names, described = append(names, base.Name), append(described, strings.TrimSuffix(base.Name+": "+base.Description, ": "))
	}
	schema := object{"type": "object", "required": []string{"query"}, "properties": object{
		"knowledgeBase": object{"type": "string", "enum": names, "description": strings.Join(described, "\n")},
		"query":         object{"type": "string", "description": "A question or a few keywords, in the language of the documents."},
		"top_k":         object{"type": "integer", "minimum": 1, "description": "How many passages to return."},
		"filters":       object{"type": "object", "description": "Metadata that a document must have: for each key a value, or a list of values."},
	}}
	only := names[0]
	if len(names) > 1 {
		schema["required"], only = []string{"knowledgeBase", "query"}, ""
	}
	tool := a.tool("knowledge_search", "Search a knowledge base, and get the best passages with their sources.", schema,
		func(ctx context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error) {
			var sent struct {
				KnowledgeBase string          `json:"knowledgeBase"`
				Query         string          `json:"query"`
				TopK          *int            `json:"top_k"`
				Filters       json.RawMessage `json:"filters"`
			}
			if err := readArguments(arguments, &sent); err != nil {
				return nil, err
			}
			found, err := a.Knowledge.Search(ctx, knowledge.SearchInput{
				KnowledgeBase: cmp.Or(sent.KnowledgeBase, only), Query: sent.Query, TopK: sent.TopK, Filters: sent.Filters,
			})
			if err != nil {
				return nil, err
			}
			text := jsonx.Text(object{"passages": knowledge.Cite(found.Passages), "degraded": found.Degraded})
			return mcp.NewToolResultStructured(json.RawMessage(text), text), nil
		})
	tool.Tool.Annotations.ReadOnlyHint = new(true)
	return tool
}
