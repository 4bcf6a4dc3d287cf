package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/payload"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/testkit/payloadtest"
)

func (u *user) configure(v *bt.Vhost, settings string) {
	path := filepath.Join(u.home, "config.yaml")
	text := fmt.Sprintf("current: test\ncontexts:\n  - name: test\n    url: %s\n%s\n", v.AMQP(), settings)
	bt.Must(u.t, os.WriteFile(path, []byte(text), 0o600))
	u.env = append(u.env, "BOLTHOLE_CONFIG="+path)
}

func TestEveryFormatIsSearchedAndMovedAsItCame(t *testing.T) {
	t.Parallel()
	v := bt.New(t)
	v.WorkAndDLQ()
	order := payloadtest.Order{ID: "o-1", Customer: 48013, Status: "PAID"}
	messages := []amqp.Publishing{
		{Body: order.Protobuf(), Type: "shop.v1.Order"}, {Body: order.MessagePack()}, {Body: order.CBOR()},
		{Body: order.Avro(), ContentType: "avro/binary"}, {Body: payloadtest.AvroContainer(nil, order)},
		{Body: payload.Compress("gzip", order.JSON())}, {Body: order.XML()},
	}
	v.Fail("", "work", messages...)
	protoFile, avroFile := payloadtest.Schemas(t)
	u := newUser(t, v)
	u.run(exitPartial, "find", "48013").says("Found in 6 of 7", "--avro-schema")
	u.run(exitDone, "peek", "dlq", "--filter", `json.status == "PAID"`).says("4 matched", "failed on 2", "--proto")
	u.run(exitDone, "peek", "dlq", "--group-by", "json.status", "--proto", protoFile, "--avro-schema", avroFile).
		says("6  ", "PAID")
	u.run(exitUsage, "peek", "dlq", "--proto", avroFile).says("descriptor set")
	u.run(exitUsage, "redrive", "dlq", "--proto", protoFile, "--proto-type", "Ordr", "--yes").says("shop.v1.Order")

	u.configure(v, fmt.Sprintf("    schemas:\n      - {queues: [wor*], proto: %s, avro_schema: %s}", protoFile,
		avroFile))
	var peek struct {
		Messages []struct {
			Format     string
			JSON       struct{ Customer int }
			BodyBase64 []byte `json:"body_base64"`
		}
	}
	u.run(exitDone, "peek", "dlq", "--limit", "6", "-o", "json").decode(&peek)
	for i, format := range []string{"Protobuf", "MessagePack", "CBOR", "Avro", "Avro", ""} {
		if m := peek.Messages[i]; m.Format != format || m.JSON.Customer != 48013 ||
			string(m.BodyBase64) != string(messages[i].Body) {
			t.Errorf("message %d is %+v", i, m)
		}
	}
	u.run(exitRefused, "redrive", "dlq", "--limit", "2", "--transform", ".",
		"--yes").says("only JSON can be written back")
	u.run(exitDone, "redrive", "dlq", "--filter", `mentions("48013")`, "--yes")
	for i, d := range v.Drain("work", len(messages)) {
		if string(d.Body) != string(messages[i].Body) {
			t.Errorf("body %d has changed", i)
		}
	}
}

func TestARedactedValueIsInNoOutputAndInEveryCopy(t *testing.T) {
	t.Parallel()
	const card, token = "4111222233334444", "tok-very-secret"
	v := bt.New(t)
	v.WorkAndDLQ()
	private := amqp.Publishing{
		Body:    []byte(`{"card":"` + card + `","amount":"x"}`),
		Headers: amqp.Table{"x-token": token, "x-last-error": "refused " + token},
	}
	v.Fail("", "work", private, private, private, amqp.Publishing{Body: []byte(`{"card":"` + card)},
		amqp.Publishing{Body: []byte(`{}`), Headers: amqp.Table{"x-last-error": "other"}})
	u := newUser(t, v)
	u.configure(v, "    redact: [headers.x-token]")
	for _, line := range []string{
		"peek dlq", "peek dlq --full", "peek dlq -o json", "peek dlq --group-by json.card", "peek dlq --group-by body",
		"peek dlq --group-by error -o json", "find card", "find 2222 --full", "find very -o json", "triage",
		"triage -o json", "triage -o markdown", "peek dlq --filter int(json.card+json.amount)>0",
		"redrive dlq --limit 3 --dry-run --transform .pan=.card",
		"redrive dlq --limit 3 --dry-run --transform .card+=\"1\"",
	} {
		o := u.run(exitDone, append(strings.Fields(line), "--redact", "json.card")...)
		if out := o.stdout + o.stderr; strings.Contains(out, card[:8]) || strings.Contains(out, token) {
			t.Errorf("%s printed:\n%s", line, out)
		}
	}
	o := u.run(exitRefused, "redrive", "dlq", "--limit", "1", "--dry-run", "--transform", ".card+1", "--redact",
		"json.card")
	if strings.Contains(o.stdout+o.stderr, card[:8]) {
		t.Errorf("an error of jq printed:\n%s%s", o.stdout, o.stderr)
	}
	u.run(exitUsage, "peek", "dlq", "--redact", "card").says("json.PATH")
	u.run(exitDone, "export", "dlq", "--redact", "json.card").says(card, token)
	u.run(exitDone, "redrive", "dlq", "--redact", "json.card", "--filter", `cause contains "[redacted]"`, "--yes")
	if got := v.Drain("work", 3)[0]; string(got.Body) != string(private.Body) || got.Headers["x-token"] != token {
		t.Errorf("the copy is %s, with %v", got.Body, got.Headers)
	}
}
