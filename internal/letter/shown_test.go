package letter

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/payload"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/testkit/payloadtest"
)

func redacted(t *testing.T, m amqp.Publishing, fields ...string) *Letter {
	t.Helper()
	r, err := NewRedaction(fields)
	if err != nil {
		t.Fatal(err)
	}
	return Parser{Frameworks: framework.NewReader(nil), Redaction: r}.Parse("dlq", message.Message{Publishing: m})
}

func TestARedactedBodyKeepsAllElseAsItIsWritten(t *testing.T) {
	order := payloadtest.Order{ID: "o-48013", Status: "PAID"}
	for _, c := range [][3]string{
		{"json.card", `{"n": 1.10, "card": {"pan": 4111, "cvv": 12}}`, `{"n": 1.10, "card": "[redacted]"}`},
		{"json.items[].pan", `{"items":[{"pan":1}, {"PAN":2,"n":2}]}`, `{"items":[{"pan":"[redacted]"}, {"PAN":"[redacted]","n":2}]}`},
		{`json["a b"].*.c`, `[{"a b":{"x":{"c":1,"d":1}}}]`, `[{"a b":{"x":{"c":"[redacted]","d":1}}}]`},
		{"json.a", `{"note":"to 41112222","n":41112222,"a":"41112222"}`, `{"note":"to [redacted]","n":"[redacted]","a":"[redacted]"}`},
		{"json.a", `{"Message":"{\"a\":7}"}`, `{"Message":"{\"a\":\"[redacted]\"}"}`},
		{"json.a", `{"a":1,"a":2}`, `{"a":"[redacted]","a":"[redacted]"}`},
		{"json.a", string(payload.Compress("gzip", []byte(`{"a":1}`))), `{"a":"[redacted]"}`},
		{"json.o.a", `<o><a>1</a><b>2</b></o>`, `{"o":{"a":"[redacted]","b":"2"}}`},
		{"body", `{"a":1}`, `"[redacted]"`},
		{"json.a", ``, ``},
		{"headers.a", `plain text`, `plain text`},
		{"json.a", `plain text`, Hidden},
		{"json.a", `{"a": "cut sho`, Hidden},
		{"headers.a", "\x00\x01\xff", Hidden},
		{"json.order_id", string(order.Protobuf()), Hidden},
	} {
		l := redacted(t, amqp.Publishing{Body: []byte(c[1])}, c[0])
		if s := l.Shown(); string(s.Message.Body) != c[2] || s.Size() != len(c[1]) || string(l.Message.Body) != c[1] {
			t.Errorf("%s in %s gave %s; want %s", c[0], c[1], s.Message.Body, c[2])
		}
	}
}

func TestARedactedValueIsHiddenWhereverTheLetterRepeatsIt(t *testing.T) {
	l := redacted(t, amqp.Publishing{
		MessageId: "pay-4111222233334444", AppId: "till", Body: []byte(`{"card":"4111222233334444","name":"Ann"}`),
		Headers: amqp.Table{
			"x-last-error": "Ann cannot pay with 4111222233334444 and tok-secret", "pan": int64(4111222233334444),
			"ctx": amqp.Table{"token": []byte("tok-secret"), "shop": "north"}, "A.B": "dotted",
		},
	}, "json.card", "json.name", "headers.ctx.token", "headers.A.B", "app_id")
	grouping, _ := NewGrouping("error")
	hits, _ := NewSearch("4111").Hits(l)
	s := l.Shown()
	seen := fmt.Sprintf("%s %v %v %s %s %v", s.Message.Body, s.Message, s.Failure, l.Cause(), grouping(l), hits)
	for _, private := range []string{"4111", "Ann", "tok-secret", "till", "dotted"} {
		if strings.Contains(seen, private) {
			t.Errorf("%q is in %s", private, seen)
		}
	}
	if !strings.Contains(seen, "north") || !strings.Contains(seen, "json.card") {
		t.Errorf("too much is hidden: %s", seen)
	}
	filter, _ := NewFilter(`json.card == "4111222233334444" && app_id == "till"`)
	if matched, err := filter.Match(l); !matched || l.Message.Headers["pan"] != int64(4111222233334444) {
		t.Errorf("the letter itself has changed: %v, %v", l.Message, err)
	}
	failing, _ := NewFilter(`int(json.card + "x") > 0`)
	if _, err := failing.Match(l); err == nil || strings.Contains(err.Error(), "4111") {
		t.Errorf("the filter's error is %v", err)
	}
}

func TestOnlyAFieldCanBeRedacted(t *testing.T) {
	for _, field := range []string{"", "card", "headers", "json.a,json.b", "json..a", "json.a == 1", "body.a"} {
		if _, err := NewRedaction([]string{field}); err == nil || problem.KindOf(err) != problem.Usage {
			t.Errorf("%q gave %v", field, err)
		}
	}
}
