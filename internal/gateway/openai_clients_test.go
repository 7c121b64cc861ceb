package gateway_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/sashabaranov/go-openai"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/scripted"
)

func TestChatCompletionsTakeWhatFrontEndsSend(t *testing.T) {
	t.Parallel()
	server := newShopfront(t, parrot)
	got := keyed(t, server).fetch("POST", "/v1/chat/completions", `{
		"model": "clerk@dev", "temperature": 0.2, "max_tokens": 1, "n": null, "user": null, "stream_options": null, "response_format": {"type": "text"},
		"tools": [{"type": "function", "function": {"name": "web_search"}}], "tool_choice": "auto",
		"messages": [
			{"role": "user", "content": "One"},
			{"role": "assistant", "content": [{"type": "refusal", "refusal": "No."}], "tool_calls": null},
			{"role": "user", "content": [{"type": "text", "text": "Two"}, {"type": "image_url", "image_url": "data:image/png;base64,`+base64.StdEncoding.EncodeToString(picture(t, 7))+`"}]}
		]}`)
	require.Contains(t, got.body, `"content":"system: Be brief. | user: One | assistant: No. | user: Two [7 wide]"`)
}

func TestChatCompletionsGiveJSONOrAnErrorWhereItIsAskedFor(t *testing.T) {
	t.Parallel()
	server := newShopfront(t, func(r scripted.Request) scripted.Reply {
		if _, schema, _ := strings.Cut(r.System(), "JSON Schema: "); r.LastUser() == "obey" {
			return scripted.Reply{Text: "```json\n" + schema + "\n```"}
		}
		return scripted.Reply{Text: "Some prose."}
	})
	for way, onText := range bothWays {
		ask := func(message string) completed {
			request := chatRequest("clerk@dev", message)
			request.ResponseFormat = &openai.ChatCompletionResponseFormat{
				Type: "json_schema", JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "title", Schema: json.RawMessage(`{"required":["title"]}`)},
			}
			return complete(t, server, request, onText)
		}
		require.JSONEq(t, `{"required": ["title"]}`, ask("obey").text, way)
		prose := ask("ramble")
		require.Empty(t, prose.text, way)
		require.ErrorContains(t, prose.err, "response_format asks for JSON", way)
	}
}

func TestWhatTwoModelCallsSayDoesNotRunTogether(t *testing.T) {
	t.Parallel()
	server := newShopfront(t, func(r scripted.Request) scripted.Reply {
		if len(r.ToolResults()) > 0 {
			return scripted.Reply{Text: "It is noon."}
		} else if strings.HasPrefix(r.LastUser(), "Say") {
			return scripted.Reply{Text: r.LastUser()[4:]}
		}
		return scripted.Reply{Text: "Let me look.", ToolCalls: []scripted.ToolCall{{Name: "time.now", Arguments: "{}"}}}
	})
	server.Apply(`
- {kind: Agent, name: clock, model: seeing, tools: [time]}
- {kind: Agent, name: twice, model: seeing, graph: {nodes: {all: {steps: [{llm: {prompt: Say one., reply: true}}, {ask: {message: More}}, {llm: {prompt: Say two., reply: true}}]}}}}`)
	got := complete(t, server, chatRequest("clock@dev", "When?"), func(string) {})
	require.Equal(t, "Let me look.\n\nIt is noon.", got.text)

	question := complete(t, server, chatRequest("twice@dev", "Go"), func(string) {}).text
	require.Equal(t, "two.", complete(t, server, chatRequest("twice@dev", "Go", question, "Yes"), func(string) {}).text)
}

func TestChatCompletionsPastALimitGet429(t *testing.T) {
	t.Parallel()
	called, hold := make(chan struct{}, 1), make(chan struct{})
	server := newShopfront(t, func(scripted.Request) scripted.Reply {
		called <- struct{}{}
		return scripted.Reply{Text: "Done.", Hold: hold}
	})
	defer close(hold)
	hasty, busy, poor := server.NewKey("hasty", "APP"), server.NewKey("busy", "APP"), server.NewKey("poor", "APP")
	setLimit(t, server, `kind: RPM, amount: 1, application: "hasty"`)
	setLimit(t, server, `kind: CONCURRENT_RUNS, amount: 1, application: "busy"`)
	setLimit(t, server, `kind: TOKENS, amount: 1, application: "poor"`)
	require.NoError(t, complete(t, hasty, chatRequest("客服@dev", "Hi"), nil).err)
	keyed(t, busy).data(`mutation { startRun(input: {agent: "clerk@dev", input: {message: "Hi"}}) { id } }`)
	<-called

	for _, stream := range []bool{false, true} {
		body := fmt.Sprintf(`{"model": "clerk@dev", "stream": %t, "messages": [{"role": "user", "content": "Hi"}]}`, stream)
		for _, refused := range []reply{keyed(t, hasty).fetch("POST", "/v1/chat/completions", body), keyed(t, busy).fetch("POST", "/v1/chat/completions", body)} {
			require.Equal(t, http.StatusTooManyRequests, refused.status, refused.body)
			require.Regexp(t, `^{"error":{"message":".+","type":"rate_limit_error","param":null,"code":"RATE_LIMITED"}}$`, refused.body)
			seconds, err := strconv.Atoi(refused.header.Get("Retry-After"))
			require.NoError(t, err)
			require.True(t, seconds >= 1 && seconds <= 60, seconds)
			require.Empty(t, refused.header.Get("X-Should-Retry"), "nothing ran, so an SDK may try again")
		}
		spent := keyed(t, poor).fetch("POST", "/v1/chat/completions", body)
		require.Equal(t, http.StatusTooManyRequests, spent.status)
		require.Contains(t, spent.body, `"code":"BUDGET_EXCEEDED","run_id":"run_`)
		require.Equal(t, "false", spent.header.Get("X-Should-Retry"))
	}
	failure, _ := errors.AsType[*openai.APIError](complete(t, hasty, chatRequest("clerk@dev", "Hi"), nil).err)
	require.Equal(t, "rate_limit_error", failure.Type)
}

func TestACaseMadeFromARunKeepsItsImagesAndInstructions(t *testing.T) {
	t.Parallel()
	server := newShopfront(t, parrot)
	showing := func(images ...[]byte) completed {
		request := chatRequest("clerk@dev", "", "Yes.", "")
		for i, image := range images {
			url := "data:image/png;base64," + base64.StdEncoding.EncodeToString(image)
			request.Messages[2*i].MultiContent = []openai.ChatMessagePart{{Type: "image_url", ImageURL: &openai.ChatMessageImageURL{URL: url}}}
		}
		request.Messages = append(request.Messages, openai.ChatCompletionMessage{Role: "system", Content: "Use French."})
		return complete(t, server, request, nil)
	}
	original, admin := showing(picture(t, 5), picture(t, 6)), keyed(t, server)
	require.Equal(t, "system: Be brief.\n\nUse French. | user:  [5 wide] | assistant: Yes. | user:  [6 wide]", original.text)
	drafted := admin.text(`{ runAsCase(id: "` + original.id + `") { yaml } }`)
	require.NotContains(t, drafted, "/files/")
	require.Contains(t, drafted, "expect:\n")

	// Another installation has none of the attachments.
	elsewhere := newShopfront(t, parrot)
	elsewhere.Apply("kind: Agent\nname: clerk\nmodel: seeing\ninstructions: Be brief.\ncases:\n" +
		strings.Replace(drafted, "expect:\n", "expect:\n    - size(run.images) == 1\n    - '"+"output == "+strconv.Quote(original.text)+"'\n", 1))
	suite := keyed(t, elsewhere).text(`mutation { startTests(subject: "Agent/clerk") { id } }`)
	require.Eventually(t, func() bool { return keyed(t, elsewhere).text(`{ suite(id: "`+suite+`") { status } }`) != "RUNNING" }, eventually, often)
	require.Contains(t, keyed(t, elsewhere).data(`{ suite(id: "`+suite+`") { results { name status candidate { failures } } } }`), `"status":"PASSED"`)

	large := showing(picture(t, 5), append(picture(t, 6), make([]byte, 512<<10)...))
	require.Contains(t, admin.post(`{ runAsCase(id: "`+large.id+`") { yaml } }`).body, "more than the 512 KiB")
}
