package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gorilla/websocket"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/sashabaranov/go-openai"
)

func chatWithHistory(p *plinth, turns int) (func() error, error) {
	request := openai.ChatCompletionRequest{Model: "chat@dev"}
	for i := range 2*turns + 1 {
		request.Messages = append(request.Messages, openai.ChatCompletionMessage{Role: []string{"user", "assistant"}[i%2], Content: freshName() + " " + padding})
	}
	caller := newProxy(p.child, p.client.URL, benchKey, request.Model).client
	return func() error {
		_, err := caller.CreateChatCompletion(p.lab.ctx, request)
		return err
	}, p.apply("- {kind: Agent, name: chat, model: instant}")
}

// callAmongAgents connects over MCP, lists the agents and calls one.
func callAmongAgents(p *plinth, agents int) (func() error, error) {
	create, _ := applyAgents(p, agents)
	return func() error {
		caller, err := client.NewStreamableHttpClient(p.client.URL+"/mcp?channel=dev", transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + benchKey}))
		if err != nil {
			return err
		}
		defer func() { _ = caller.Close() }()
		if _, err := caller.Initialize(p.lab.ctx, mcp.InitializeRequest{}); err != nil {
			return err
		}
		listed, err := caller.ListTools(p.lab.ctx, mcp.ListToolsRequest{})
		if err != nil || len(listed.Tools) < agents {
			return errors.Join(err, errors.New("not every agent is listed"))
		}
		result, err := caller.CallTool(p.lab.ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: listed.Tools[0].Name, Arguments: map[string]string{"message": "hello"}}})
		if err == nil && result.IsError {
			return fmt.Errorf("the call failed: %v", result.Content)
		}
		return err
	}, create()
}

// followLoop starts a run, and reads each of its events from a WebSocket.
func followLoop(p *plinth, items int) (func() error, error) {
	return func() error {
		request := message("big", "hello")
		delete(request, "wait")
		result, err := p.start(p.lab.ctx, request)
		if err != nil {
			return err
		}
		dialer := websocket.Dialer{Subprotocols: []string{"graphql-transport-ws"}}
		socket, response, err := dialer.DialContext(p.lab.ctx, strings.Replace(p.client.URL, "http", "ws", 1)+"/graphql", nil)
		if err != nil {
			return err
		}
		defer func() { _, _ = response.Body.Close(), socket.Close() }()
		err = errors.Join(
			socket.WriteJSON(map[string]any{"type": "connection_init", "payload": map[string]string{"authorization": "Bearer " + benchKey}}),
			socket.WriteJSON(map[string]any{"type": "subscribe", "id": "1", "payload": map[string]string{
				"query": `subscription { runEvents(runID: "` + result.ID + `") { type seq span { id kind name status } } }`,
			}}))
		var frame struct{ Type string }
		frames := 0
		for ; err == nil && frame.Type != "complete"; frames++ {
			err = socket.ReadJSON(&frame)
		}
		if err == nil && frames < 2*items {
			return fmt.Errorf("only %d events came", frames)
		}
		return err
	}, p.apply(loop(`set: "${{ item * 2 }}"`)(items))
}
