package framework_test

import (
	"encoding/base64"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/frameworktest"
)

func envelope(fields string) message.Message {
	return message.Message{
		Publishing: frameworktest.EasyNetQEnvelope(`{"Queue":"mail","RoutingKey":"",` + fields + `}`),
	}
}

func envelopeHeaders(headers string) message.Message {
	return envelope(`"Message":"{}","BasicProperties":{"Headers":{` + headers + `}}`)
}

func TestEnvelopeThatCannotBeRestoredIsRefusedWhole(t *testing.T) {
	sneakers := func(properties string) message.Message {
		return with(amqp.Table{"retry_info": `{"properties":{` + properties + `}}`}, "")
	}
	deep := strings.Repeat(`{"Type":15,"Value":[`, 40) + strings.Repeat(`]}`, 40)
	for name, c := range map[string]struct {
		m   message.Message
		why string
	}{
		"cut short": {
			message.Message{Publishing: frameworktest.EasyNetQEnvelope(`{"Queue":"mail","Mess`)}, "cannot be read",
		},
		"no body":                {envelope(`"Exception":"x"`), "cannot be read"},
		"a binary body":          {envelope(`"Message":"\ufffd\u0001"`), "damaged"},
		"text or base64":         {envelope(`"Message":"ping"`), "either text or base64"},
		"an unknown header type": {envelopeHeaders(`"a":{"Type":99,"Value":1}`), "cannot be restored"},
		"a number out of range":  {envelopeHeaders(`"a":{"Type":3,"Value":300}`), "cannot be restored"},
		"deep nesting":           {envelopeHeaders(`"a":` + deep), "cannot be restored"},
		"a long header name":     {envelopeHeaders(`"` + strings.Repeat("a", 256) + `":1`), "cannot be restored"},
		"headers over a frame":   {envelopeHeaders(`"a":"` + strings.Repeat("-", 128<<10) + `"`), "cannot be restored"},
		"a long property":        {sneakers(`"type":"` + strings.Repeat("a", 256) + `"`), "do not fit"},
		"a bad delivery mode":    {sneakers(`"delivery_mode":7`), "do not fit"},
		"a bad payload":          {with(nil, `{"error":"x","num_attempts":6,"payload":"not base64!"}`), "not base64"},
	} {
		r := framework.NewReader(nil)
		got := c.m.Clone()
		if restored := r.Restore("mail-error", &got, r.Read("mail-error", c.m),
			false); !strings.Contains(restored.Refusal, c.why) {
			t.Errorf("%s: %+v, want a refusal with %q", name, restored, c.why)
		}
		equal(t, name, got, c.m.Clone())
	}
}

func TestEasyNetQBodyIsTextOrBase64(t *testing.T) {
	for stored, want := range map[string]string{
		"eyJuIjoxfQ==": `{"n":1}`, "hello, world": "hello, world", "1234": "1234", "": "",
	} {
		got, restored := restore(framework.NewReader(nil), "error", envelope(`"Message":"`+stored+`"`), false)
		equal(t, stored, []string{string(got.Body), restored.Refusal}, []string{want, ""})
	}
}

func TestSneakersEnvelopeMayHoldThePropertiesInBase64(t *testing.T) {
	properties := base64.StdEncoding.EncodeToString([]byte(`{"type":"mail","timestamp":"2026-03-14 10:26:53 +0100"}`))
	m := with(nil, `{"error":"reject","num_attempts":6,"payload":"aGk=\n","properties":"`+properties+`\n"}`)
	got, _ := restore(framework.NewReader(nil), "mail-error", m, false)
	equal(t, "message", []any{string(got.Body), got.Type, got.Timestamp.Unix()}, []any{"hi", "mail", int64(1773480413)})
}

func TestRecordedRecipientsAreNotRestored(t *testing.T) {
	for name, m := range map[string]message.Message{
		"EasyNetQ": envelopeHeaders(`"CC":["audit"],"BCC":["audit"]`),
		"Sneakers": with(amqp.Table{"retry_info": `{"properties":{"headers":{"CC":["audit"],"BCC":["audit"]}}}`}, ""),
	} {
		got, _ := restore(framework.NewReader(nil), "error", m, false)
		equal(t, name, got.Headers, amqp.Table{})
		equal(t, name, got.Type, "")
	}
}

func TestCounterInsideAnEnvelopeIsReset(t *testing.T) {
	r := framework.NewReader(nil, framework.Convention{Retries: "tries"})
	got, _ := restore(r, "error", envelopeHeaders(`"x-retry-count":{"Type":6,"Value":5},"tries":{"Type":6,"Value":5}`),
		false)
	equal(t, "headers", got.Headers, amqp.Table{})
}

func TestEarlierRedriveInsideAnEnvelopeIsRead(t *testing.T) {
	for name, m := range map[string]message.Message{
		"EasyNetQ": envelopeHeaders(
			`"x-bolthole-redrives":{"Type":14,"Value":"Mg=="},"x-bolthole-run":{"Type":14,"Value":"cnVu"}`),
		"Sneakers": with(amqp.Table{
			"retry_info": `{"properties":{"headers":{"x-bolthole-redrives":"2","x-bolthole-run":"run"}}}`,
		}, ""),
	} {
		f := framework.NewReader(nil).Read("error", m)
		equal(t, name, []any{f.Redrives, f.Run}, []any{int64(2), "run"})
	}
}

func TestBodyThatOnlyResemblesAnEnvelopeIsUntouched(t *testing.T) {
	const body = `{"error":"x","num_attempts":6,"payload":"aGk="}`
	for queue, headers := range map[string]amqp.Table{"dead": nil, "mail-error": {"retry_info": "{}"}} {
		got, _ := restore(framework.NewReader(nil), queue, with(headers, body), false)
		equal(t, queue, string(got.Body), body)
	}
}
