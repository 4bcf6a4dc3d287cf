package view

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

func same(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func TestEveryArgumentOfAQueueIsShownOnce(t *testing.T) {
	own := amqp.Table{"max-length": int64(5)}
	d := DescribeQueue(topology.New("4.2.5", []mgmt.Queue{{
		Name: "work", Type: mgmt.Classic, Node: "rabbit@a", AutoDelete: true,
		Arguments: amqp.Table{"x-queue-type": "classic", "x-max-length": int64(9), "x-team": []any{"a", int64(1)}},
		Policies:  mgmt.Policies{Known: true, Name: "short", Own: own, Effective: own},
	}}, nil, nil), "work")
	same(t, d.Traits, "[transient auto-delete]")
	same(t, d.Facts, "[{policy [short]} {node [rabbit@a]}]")
	same(t, d.OtherArguments, `[{x-team [["a",1]]}]`)
	sources := map[string]string{}
	for _, row := range d.Settings {
		sources[row.Name] = row.Source
	}
	same(t, sources["max-length"], "policy short, over the argument's 9")
}

func TestALettersHeadersLeaveOutWhatItsJourneyTells(t *testing.T) {
	death := func(queue, reason string, minute int64) amqp.Table {
		return amqp.Table{"queue": queue, "reason": reason, "count": int64(1), "time": time.Unix(60*minute, 0)}
	}
	l := letter.Parser{Frameworks: framework.NewReader(nil)}.Parse("dlq", message.Message{Publishing: amqp.Publishing{
		Headers: amqp.Table{
			"x-death":             []any{death("work", "rejected", 1), death("wait", "expired", 2)},
			"x-first-death-queue": "work", "x-last-error": "timeout", "attempt": int32(3), "note": "",
		},
	}})
	var steps []string
	for _, step := range Journey(l) {
		steps = append(steps, step.What+" in "+step.Queue)
	}
	same(t, steps, "[rejected in work expired in wait]")
	same(t, Headers(l), `[{attempt 3 false false} {note "" true false} {x-last-error timeout true true}]`)
}

func TestABodyIsShownInItsMostTellingForm(t *testing.T) {
	for body, want := range map[string]string{
		`{"a":1}`: "JSON", `{"a":`: "text", "": "text", "a\x00": "hex", "\"\xff\"": "hex",
	} {
		same(t, FormOf([]byte(body)), want)
	}
}

func TestAPrefetchDoesNotHoldUnderAutoAck(t *testing.T) {
	same(t, Consumer{Subscriber: mgmt.Subscriber{Prefetch: opt.Some[int64](10)}}.PrefetchText(), "10")
	same(t, Consumer{Subscriber: mgmt.Subscriber{Prefetch: opt.Some[int64](10), AutoAck: true}}.PrefetchText(),
		"unlimited")
	same(t, Consumer{}.PrefetchText(), "?")
}
