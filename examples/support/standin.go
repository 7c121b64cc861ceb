package support

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/scripted"
)

var (
	orderID     = regexp.MustCompile(`(?i)A\d{4}`)
	aboutRefund = regexp.MustCompile(`(?i)refund|money back|return (it|my|the|this|order|A\d)|退款|退货|退钱`)
	aboutOrders = regexp.MustCompile(`(?i)order|parcel|package|deliver|ship|track|arriv|订单|包裹|快递|物流|发货|到货`)
	aboutPolicy = regexp.MustCompile(`(?i)polic|warrant|returns|how long|send .*back|政策|保修|退换`)
	inChinese   = regexp.MustCompile(`\p{Han}`)
	// opening is the one instruction that the stand-in follows, so that an edit of the skill shows.
	opening = regexp.MustCompile(`Begin with "([^"]*)"(?:, or in Chinese with "([^"]*)")?`)
)

// phrases is all that the stand-in can say in one language.
type phrases struct {
	help, image, unknown, paid, declined string
	// status has a sentence for each status: the order, its carrier, its tracking number and the days left.
	status map[string]string
}

var english = phrases{
	help:     "I am a scripted stand-in, not a real model. Ask me where order A1001, A1002 or A1003 is, ask for a refund of one, or ask about our warranty.",
	image:    "Your image has reached me, but I am a scripted stand-in and cannot tell what it shows.",
	unknown:  "I cannot find an order %s. Could you check the number?",
	paid:     "Done: %v USD for order %s is on its way back to you.",
	declined: "I am sorry, the refund of order %s was not approved.",
	status: map[string]string{
		"packing":   "Order %[1]s is being packed, and should reach you in %[4]d days.",
		"shipped":   "Order %[1]s is on its way with %[2]s, tracking number %[3]s, and should reach you in %[4]d days.",
		"delivered": "Order %[1]s has been delivered by %[2]s, tracking number %[3]s.",
		"refunded":  "Order %[1]s has already been refunded.",
	},
}

var chinese = phrases{
	help:     "我是按脚本回答的替身，不是真正的模型。你可以问我订单 A1001、A1002 或 A1003 到哪了，也可以申请退款，或询问保修政策。",
	image:    "图片已经收到，但我是按脚本回答的替身，看不懂图片的内容。",
	unknown:  "没有找到订单 %s，请核对一下订单号。",
	paid:     "已办好：%v 美元将原路退回，订单 %s 退款完成。",
	declined: "很抱歉，订单 %s 的退款申请未获批准。",
	status: map[string]string{
		"packing":   "订单 %[1]s 正在打包，预计 %[4]d 天后送达。",
		"shipped":   "订单 %[1]s 已由 %[2]s 发出，运单号 %[3]s，预计 %[4]d 天后送达。",
		"delivered": "订单 %[1]s 已由 %[2]s 送达，运单号 %[3]s。",
		"refunded":  "订单 %[1]s 已经退过款了。",
	},
}

// StandIn plays the support agent's model by keywords. All that it says of an
// order or a policy comes from the tool results that it is sent. Pace is its delay per word.
func StandIn(pace time.Duration) http.Handler {
	return scripted.New(func(request scripted.Request) scripted.Reply {
		reply := respond(request)
		reply.Pace = pace
		return reply
	})
}

func respond(request scripted.Request) scripted.Reply {
	message := request.LastUser()
	if _, canSearch := request.Tool("orders.search"); !canSearch {
		return triage(request)
	}
	say := english
	if inChinese.MatchString(message) {
		say = chinese
	}
	if text, ok := say.refund(request.System()); ok {
		return scripted.Reply{Text: text}
	}
	id := strings.ToUpper(orderID.FindString(message))
	switch results := request.ToolResults(); {
	case aboutPolicy.MatchString(message) && len(results) > 0:
		return scripted.Reply{Text: say.quote(results[0])}
	case aboutPolicy.MatchString(message):
		return scripted.Call("knowledge.search", jsonx.Text(map[string]any{"query": message, "top_k": 2}))
	case len(results) > 0:
		return scripted.Reply{Text: openingFor(request) + say.orders(id, results[0])}
	case id != "":
		return scripted.Call("orders.search", fmt.Sprintf(`{"id": %q}`, id))
	case aboutOrders.MatchString(message):
		return scripted.Call("orders.search", "{}")
	case request.Messages[len(request.Messages)-1].Images != nil:
		return scripted.Reply{Text: say.image}
	}
	return scripted.Reply{Text: say.help}
}

func openingFor(request scripted.Request) string {
	switch words := opening.FindStringSubmatch(request.System()); {
	case words == nil:
		return ""
	case words[2] != "" && inChinese.MatchString(request.LastUser()):
		return words[2]
	default:
		return words[1] + " "
	}
}

func triage(request scripted.Request) scripted.Reply {
	choice := "question"
	if aboutRefund.MatchString(request.LastUser()) {
		choice = "refund"
	}
	return scripted.Reply{Text: choice}
}

// refund reads the facts that the agent puts at the end of its instructions.
func (p phrases) refund(instructions string) (string, bool) {
	var facts struct {
		Paid  bool
		Quote struct {
			Order, Obstacle string
			Amount          float64
		}
	}
	_, text, _ := strings.Cut(instructions, "Refund request: ")
	switch {
	case json.NewDecoder(strings.NewReader(text)).Decode(&facts) != nil:
		return "", false
	case facts.Paid:
		return fmt.Sprintf(p.paid, facts.Quote.Amount, facts.Quote.Order), true
	case facts.Quote.Obstacle == "unknown":
		return fmt.Sprintf(p.unknown, facts.Quote.Order), true
	case facts.Quote.Obstacle == "refunded":
		return fmt.Sprintf(p.status["refunded"], facts.Quote.Order), true
	}
	return fmt.Sprintf(p.declined, facts.Quote.Order), true
}

func (p phrases) orders(id, toolResult string) string {
	var found searchResult
	if json.Unmarshal([]byte(toolResult), &found) != nil || found.Orders == nil {
		return toolResult // the tool's error
	}
	if len(found.Orders) == 0 {
		return fmt.Sprintf(p.unknown, id)
	}
	var sentences []string
	for _, each := range found.Orders {
		sentences = append(sentences, fmt.Sprintf(p.status[each.Status], each.ID, each.Carrier, each.Tracking, each.DaysLeft))
	}
	return strings.Join(sentences, " ")
}

// quote gives the best passage with its source.
func (p phrases) quote(toolResult string) string {
	var found struct {
		Passages []struct{ Text, Citation string }
	}
	if json.Unmarshal([]byte(toolResult), &found) != nil || len(found.Passages) == 0 {
		return p.help
	}
	return fmt.Sprintf("%s (%s)", found.Passages[0].Text, found.Passages[0].Citation)
}
