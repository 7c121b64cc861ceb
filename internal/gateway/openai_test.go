package gateway_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sashabaranov/go-openai"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/scripted"
	"github.com/plinth/plinth/internal/servertest"
)

func openAI(server *servertest.Server) *openai.Client {
	config := openai.DefaultConfig(server.Key)
	config.BaseURL = server.URL + "/v1"
	return openai.NewClientWithConfig(config)
}

// chatRequest gives the texts to the user and the assistant in turn.
func chatRequest(agent string, texts ...string) openai.ChatCompletionRequest {
	request := openai.ChatCompletionRequest{Model: agent}
	for i, text := range texts {
		request.Messages = append(request.Messages, openai.ChatCompletionMessage{Role: []string{"user", "assistant"}[i%2], Content: text})
	}
	return request
}

type completed struct {
	id, text string
	tokens   int
	err      error
}

// complete streams if there is an onText, which is told of the text so far.
func complete(t *testing.T, server *servertest.Server, request openai.ChatCompletionRequest, onText func(string)) (got completed) {
	t.Helper()
	if onText == nil {
		answer, err := openAI(server).CreateChatCompletion(t.Context(), request)
		if err != nil {
			return completed{err: err}
		}
		return completed{answer.ID, answer.Choices[0].Message.Content, answer.Usage.TotalTokens, nil}
	}
	request.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	stream, err := openAI(server).CreateChatCompletionStream(t.Context(), request)
	if err != nil {
		return completed{err: err}
	}
	defer func() { require.NoError(t, stream.Close()) }()
	for {
		chunk, err := stream.Recv()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				got.err = err
			}
			return got
		}
		if got.id = chunk.ID; chunk.Usage != nil {
			got.tokens = chunk.Usage.TotalTokens
		} else if more := chunk.Choices[0].Delta.Content; more != "" {
			got.text += more
			onText(got.text)
		}
	}
}

var bothWays = map[string]func(string){"whole": nil, "streamed": func(string) {}}

func TestChatCompletionsTakeTheCallersHistory(t *testing.T) {
	t.Parallel()
	server := newShopfront(t, parrot)
	for way, onText := range bothWays {
		request := chatRequest("clerk@dev", "I am Ada.", "Hello.", "Who am I?")
		request.Messages = append([]openai.ChatCompletionMessage{{Role: "system", Content: "Use French."}}, request.Messages...)
		request.User = "ada"
		got := complete(t, server, request, onText)
		require.NoError(t, got.err, way)
		heard := "system: Be brief.\n\nUse French. | user: I am Ada. | assistant: Hello. | user: Who am I?"
		require.Equal(t, completed{id: got.id, text: heard, tokens: 18}, got, way)
		require.Equal(t, "ada", keyed(t, server).text(`{ run(id: "`+got.id+`") { user } }`))
		require.Equal(t, heard, keyed(t, server).text(`mutation { replayRun(input: {runID: "`+got.id+`", wait: true}) { output } }`))

		require.JSONEq(t, `{"user": "", "claims": {}, "input": {"message": "你好"}}`, complete(t, server, chatRequest("客服@dev", "你好"), onText).text, way)
	}

	models, err := openAI(server).ListModels(t.Context())
	require.NoError(t, err)
	require.Len(t, models.Models, 6)
	require.Equal(t, "clerk@dev", models.Models[0].ID)
	models, err = openAI(server.NewTenant("other")).ListModels(t.Context())
	require.NoError(t, err)
	require.Empty(t, models.Models)

	once := keyed(t, server).with("Idempotency-Key", "once")
	body := `{"model": "clerk@dev", "stream": %t, "messages": [{"role": "user", "content": "Hi"}]}`
	first := once.fetch("POST", "/v1/chat/completions", fmt.Sprintf(body, false))
	again := once.with("traceparent", "00-"+strings.Repeat("a", 32)+"-"+strings.Repeat("b", 16)+"-01").fetch("POST", "/v1/chat/completions", fmt.Sprintf(body, true))
	require.Regexp(t, "^run_", first.header.Get("X-Request-Id"))
	require.Equal(t, first.header.Get("X-Request-Id"), again.header.Get("X-Request-Id"))
	require.Equal(t, 1, strings.Count(again.body, "user: Hi"))
}

func TestChatCompletionsGoOnWithARunThatAsked(t *testing.T) {
	t.Parallel()
	server := newShopfront(t, func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "Sorry to hear."} })
	for way, onText := range bothWays {
		say := func(texts ...string) completed {
			got := complete(t, server, chatRequest("returns@dev", texts...), onText)
			require.NoError(t, got.err, way)
			return got
		}
		// Two anonymous users begin alike, and each must keep their own order.
		question := say(way).text
		require.Equal(t, map[string]string{"whole": "", "streamed": "Sorry to hear.\n\n"}[way]+"Which order?", question)
		say(way)
		first, second := say(way, question, "A1"), say(way, question, "B2")
		require.Equal(t, "Are you sure?", first.text)
		require.NotEqual(t, first.id, second.id)
		require.Equal(t, question, say("another start", question, "A1", first.text, "yes").text)
		require.Equal(t, completed{first.id, "Returning A1: yes", first.tokens, nil}, say(way, question, "A1", first.text, "yes"))
		require.Equal(t, "Returning B2: no", say(way, question, "B2", first.text, "no").text)
	}

	waiting := keyed(t, server).fetch("POST", "/v1/chat/completions", `{"model": "refunds@dev", "input": {"amount": 5}, "messages": [{"role": "user", "content": ""}]}`)
	require.Contains(t, waiting.body, `"content":"Waiting for approval: Pay 5?"`)
	require.Contains(t, waiting.body, `"status":"WAITING","waiting_for":[{"id":"wait_`)
}

func TestStreamedTextIsNeverDoubled(t *testing.T) {
	t.Parallel()
	seen := make(chan struct{})
	server := newShopfront(t, func(r scripted.Request) scripted.Reply {
		switch {
		case r.Model == "blind":
			return scripted.Reply{Text: r.LastUser()}
		case r.LastUser() == "refuse":
			return scripted.Reply{Status: http.StatusUnauthorized}
		}
		return scripted.Reply{Text: "It ships ", Hold: seen, Error: "the vendor broke"}
	})
	// The first model fails once the client has its text, on each of its tries.
	failOver := func(backupSays string) completed {
		done := make(chan struct{})
		defer close(done)
		return complete(t, server, chatRequest("routed@dev", backupSays), func(text string) {
			if text != "It ships " {
				return
			}
			go func() {
				for {
					select {
					case seen <- struct{}{}:
					case <-done:
						return
					}
				}
			}()
		})
	}
	got := failOver("It ships today.")
	require.NoError(t, got.err)
	require.Equal(t, "It ships today.", got.text)

	got = failOver("Tomorrow, I think.")
	require.Equal(t, "It ships ", got.text)
	failure, _ := errors.AsType[*openai.APIError](got.err)
	require.Equal(t, "REPLY_WITHDRAWN", failure.Code)

	for _, stream := range []string{"true", "false"} {
		refused := keyed(t, server).fetch("POST", "/v1/chat/completions", `{"model": "clerk@dev", "stream": `+stream+`, "messages": [{"role": "user", "content": "refuse"}]}`)
		require.Equal(t, http.StatusInternalServerError, refused.status, "a vendor's 401 is not the caller's")
		require.Equal(t, "false", refused.header.Get("X-Should-Retry"))
		require.Contains(t, refused.body, `"code":"MODEL_AUTH","run_id":"run_`)
	}
}

func TestChatCompletionsTakeImages(t *testing.T) {
	t.Parallel()
	server := newShopfront(t, parrot)
	showing := func(agent, url string, later ...string) completed {
		request := chatRequest(agent, append([]string{""}, later...)...)
		request.Messages[0].MultiContent = []openai.ChatMessagePart{{Type: "text", Text: "Look"}, {Type: "image_url", ImageURL: &openai.ChatMessageImageURL{URL: url}}}
		return complete(t, server, request, nil)
	}
	inline := "data:image/png;base64," + base64.StdEncoding.EncodeToString(picture(t, 42))
	got := showing("clerk@dev", inline)
	require.Contains(t, got.text, "user: Look [42 wide]")
	require.Contains(t, showing("clerk@dev", inline, "Yes.", "Again?").text, "user: Look [42 wide] | assistant: Yes. | user: Again?")
	require.Contains(t, showing("clerk@dev", "https://shop.example/a.png").text, "[https://shop.example/a.png]")

	trace := keyed(t, server).data(`{ run(id: "` + got.id + `") { images spans { input } } }`)
	require.Contains(t, trace, "/files/att_")
	require.NotContains(t, trace, "base64")

	require.ErrorContains(t, showing("plain@dev", inline).err, "lacks the capability vision")
	require.ErrorContains(t, showing("clerk@dev", "data:image/png;base64,PHN2Zy8+").err, "must be PNG, JPEG, GIF or WebP")
	require.ErrorContains(t, showing("clerk@dev", "/files/att_1").err, "an image must be an http or https URL")
}

func TestChatCompletionsRefuseInOpenAIsShape(t *testing.T) {
	t.Parallel()
	server := newShopfront(t, parrot)
	const hi = `"messages": [{"role": "user", "content": "hi"}]`
	for body, want := range map[string]string{
		`{`:                              "400 not a chat completion request",
		`{` + hi + `}`:                   "400 model is required",
		`{"model": "clerc", ` + hi + `}`: "404 clerk",
		`{"model": "clerk", ` + hi + `}`: "404 clerk@dev",
		`{"model": "clerk@dev"}`:         "400 end with one from the user",

		`{"model": "refunds@dev", ` + hi + `}`:                                                 "400 amount",
		`{"model": "clerk@dev", "n": 2, ` + hi + `}`:                                           "400 n must be 1",
		`{"model": "clerk@dev", "tool_choice": "required", ` + hi + `}`:                        "400 its own tools",
		`{"model": "clerk@dev", "messages": [{"role": "tool", "content": "x"}]}`:               "400 messages[0]: the role",
		`{"model": "clerk@dev", "messages": [{"role": "user", "content": [{"type": "mp3"}]}]}`: "400 messages[0]: a part",
	} {
		got := keyed(t, server).fetch("POST", "/v1/chat/completions", body)
		require.Equal(t, want[:3], fmt.Sprint(got.status), body)
		require.Regexp(t, `^{"error":{"message":".+","type":"invalid_request_error","param":null,"code":"\w+"}}$`, got.body)
		require.Contains(t, got.body, want[4:])
	}
	require.Contains(t, keyed(t, server).fetch("POST", "/chat/completions", "{}").body, "the base URL ends in /v1")
	require.Equal(t, http.StatusNotFound, keyed(t, server).fetch("POST", "/v1/embeddings", "{}").status)
	require.Equal(t, http.StatusUnauthorized, keyed(t, server.As("wrong")).fetch("GET", "/v1/models", "").status)
	require.Equal(t, http.StatusUnauthorized, newMember(t, server, "ada@example.com", "ADMIN").fetch("GET", "/v1/models", "").status)
	require.Equal(t, http.StatusForbidden, keyed(t, server.NewKey("board", "VIEWER")).fetch("POST", "/v1/chat/completions", `{"model": "clerk@dev", `+hi+`}`).status)
}
