package framework_test

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/message"
)

func TestWhatMaySwallowACopyIsARisk(t *testing.T) {
	wolverine := func(ago time.Duration) message.Message {
		return with(amqp.Table{"wolverine-protocol-version": "1.0", "failed-at": time.Now().Add(-ago).UnixMilli()}, "")
	}
	rejected := with(amqp.Table{"wolverine-protocol-version": "1.0", "x-death": []any{
		amqp.Table{"queue": "mail", "reason": "rejected", "time": time.Now()},
	}}, "")
	undated := with(amqp.Table{"wolverine-protocol-version": "1.0"}, "")
	of := func(name string) message.Message { return parked(named(t, name)) }
	for name, c := range map[string]struct {
		m        message.Message
		verbatim bool
		risk     string
	}{
		"Wolverine, a minute on":     {m: wolverine(time.Minute), risk: "as a duplicate"},
		"Wolverine, just rejected":   {m: rejected, risk: "as a duplicate"},
		"Wolverine, at unknown time": {m: undated, risk: "as a duplicate"},
		"Wolverine, an hour on":      {m: wolverine(time.Hour)},
		"Symfony's PHP body":         {m: of("Symfony with PHP"), risk: "through the exchange"},
		"Symfony's stamps, removed":  {m: of("Symfony with JSON")},
		"Symfony's stamps, kept":     {m: of("Symfony with JSON"), verbatim: true, risk: "through the exchange"},
		"Celery, expired":            {m: of("Celery after a delay, past its deadline"), risk: "revoke"},
		"Celery 3, expired":          {m: of("Celery's task protocol 1"), verbatim: true, risk: "revoke"},
		"Dramatiq parks it again":    {m: of("Dramatiq")},
	} {
		r := framework.NewReader(nil)
		l, sent := parse(r, "error", c.m), c.m.WithoutHistory()
		if !c.verbatim {
			r.Restore("error", &sent, l.Failure, false)
		}
		risks := strings.Join(l.Failure.Outlook(sent, l.DiedAt).Risks, "\n")
		if !strings.Contains(risks, c.risk) || (risks == "") != (c.risk == "") {
			t.Errorf("%s: the risks are %q, want %q", name, risks, c.risk)
		}
	}
}

func TestACountInTheBodyIsNeverSaidToBeReset(t *testing.T) {
	massTransit := func(contentType, body string) message.Message {
		m := with(amqp.Table{"MT-Reason": "fault", "MT-Redelivery-Count": int32(3)}, body)
		m.ContentType = "application/vnd.masstransit" + contentType
		return m
	}
	// Without a failure transport, the last stamp still has the count.
	symfony := with(nil, string(bytes.Replace(named(t, "Symfony with PHP").Parked.Body,
		[]byte(`retryCount\";i:0`), []byte(`retryCount\";i:3`), 1)))
	for name, m := range map[string]message.Message{
		"MassTransit's JSON":      massTransit("+json", `{"headers":{"MT-Redelivery-Count":3}}`),
		"MassTransit's XML":       massTransit("+xml", `<headers><MT-Redelivery-Count>3</MT-Redelivery-Count></headers>`),
		"MassTransit's encrypted": massTransit(".v2+aes", "\x01\x02"),
		"MassTransit, no header":  with(amqp.Table{"MT-Reason": "fault"}, `{"headers":{"MT-Redelivery-Count":3}}`),
		"Celery's hybrid":         with(amqp.Table{"task": "t", "id": "1"}, `{"args":[],"retries":3}`),
		"Symfony's PHP body":      symfony,
	} {
		r := framework.NewReader(nil)
		equal(t, name+": retries", r.Read("error", m).Retries, 3)
		_, restored := restore(r, "error", m, false)
		if strings.Contains(strings.Join(restored.Changes, "\n"), "resets") ||
			!strings.Contains(strings.Join(restored.Warnings, "\n"), "which is not rewritten") {
			t.Errorf("%s: %+v", name, restored)
		}
	}
}

func TestDramatiqWarnsOfAMaxAgeThatItCannotSee(t *testing.T) {
	m := with(nil, `{"actor_name":"resize","message_timestamp":1773480413000,"options":{}}`)
	_, restored := restore(framework.NewReader(nil), "images.XQ", m, false)
	if len(restored.Warnings) != 1 || !strings.Contains(restored.Warnings[0], "if its actor has a max_age") {
		t.Errorf("the warnings are %q", restored.Warnings)
	}
}

func TestCeleryProtocol1IsToldFromOtherBodies(t *testing.T) {
	pickled := with(nil, "\x80\x02}q\x00(X\x04\x00\x00\x00taskq\x01X\x07\x00\x00\x00taskset")
	pickled.ContentType = "application/x-python-serialize"
	equal(t, "a pickle", framework.NewReader(nil).Read("dead", pickled).Framework, "Celery")
	for body, want := range map[string]string{
		`{"task":"shop.charge","id":"1","kwargs":{}}`: "Celery",
		`{"task":"wash up","id":"1"}`:                 "",
		`{"job":{"task":"t","id":"1","args":[]}}`:     "",
		`["task","id","args"]`:                        "",
	} {
		equal(t, body, framework.NewReader(nil).Read("dead", with(nil, body)).Framework, want)
	}
}

// The first three are cut down from what Sneakers 2.11 and Kicks 3.3 wrote.
func TestEveryFormOfSneakersPropertiesIsRestored(t *testing.T) {
	const inspected = `{:headers=>{"due"=>2026-03-14 09:26:53 +0000, "iso"=>"2026-03-14T09:26:53Z", ` +
		`"note"=>"\#{a} \\# :b=>nil", "in"=>[nil, 2026-03-14 09:26:53 UTC]}, :message_id=>"m101"}`
	const headers = `{"due":"WHEN","iso":"2026-03-14T09:26:53Z","note":"#{a} \\# :b=>nil","in":[null,"WHEN"]}`
	at := func(when string) string { return strings.ReplaceAll(headers, "WHEN", when) }
	envelope := func(properties string) message.Message {
		return with(nil, `{"error":"x","num_attempts":3,"payload":"MTAx\n","properties":"`+
			base64.StdEncoding.EncodeToString([]byte(properties))+`"}`)
	}
	due := time.Unix(1773480413, 0)
	for name, m := range map[string]message.Message{
		"2.11 in plain Ruby": envelope(strconv.Quote(inspected)),
		"2.11 under Rails":   envelope(`[["headers",` + at("2026-03-14T09:26:53.000+00:00") + `],["message_id","m101"]]`),
		"Kicks": with(amqp.Table{
			"retry_info": `{"properties":{"headers":` + at("2026-03-14 10:26:53 +0100") + `,"message_id":"m101"}}`,
		}, "101"),
		"2.11 in Ruby 3.4": envelope(strconv.Quote(strings.NewReplacer(
			":headers=>", "headers: ", ":message_id=>", "message_id: ", `"=>`, `" => `).Replace(inspected))),
	} {
		got, restored := restore(framework.NewReader(nil), "mail-error", m, false)
		equal(t, name, []any{string(got.Body), got.MessageId, got.Headers}, []any{"101", "m101", amqp.Table{
			"due": due, "iso": "2026-03-14T09:26:53Z", "note": `#{a} \# :b=>nil`, "in": []any{nil, due},
		}})
		equal(t, name, restored.Warnings, []string{
			"headers that read as Ruby times are sent as timestamps: Sneakers does not record header types",
		})
	}

	for _, unreadable := range []string{strconv.Quote(`{:headers=>{"raw"=>"\xFF"}}`), `[["headers"]]`, `"#<Object>"`} {
		_, restored := restore(framework.NewReader(nil), "mail-error", envelope(unreadable), false)
		equal(t, unreadable, restored.Warnings, []string{
			"its original properties and headers are lost: Sneakers left no readable record of them",
		})
	}
}

func TestWhichMessagesPayForARead(t *testing.T) {
	restored := func(name string) message.Message { return message.Message{Publishing: named(t, name).Restored} }
	for name, c := range map[string]struct {
		m    message.Message
		want string
	}{
		"Symfony, waiting":      {restored("Symfony with JSON"), "Symfony Messenger"},
		"Symfony, parked":       {parked(named(t, "Symfony with PHP")), "Symfony Messenger"},
		"Rebus, waiting":        {restored("Rebus"), "Rebus"},
		"Rebus, parked":         {parked(named(t, "Rebus")), ""},
		"Rebus, dead-lettered":  {with(amqp.Table{"rbs2-msg-id": "1", "x-death": deaths("q", "maxlen")}, ""), ""},
		"Rebus, audited":        {with(amqp.Table{"rbs2-msg-id": "1", "rbs2-audit-copytime": "x"}, ""), ""},
		"NServiceBus, waiting":  {restored("NServiceBus"), "NServiceBus"},
		"NServiceBus, parked":   {parked(named(t, "NServiceBus")), ""},
		"Celery does not count": {restored("Celery"), ""},
	} {
		equal(t, name, framework.CostOfReturn(c.m).Framework, c.want)
	}
}
