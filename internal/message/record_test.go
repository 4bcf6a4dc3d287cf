package message

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

var (
	anyBytes = rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 30), func(b []byte) []byte { return append([]byte{}, b...) })
	anyText  = rapid.OneOf(rapid.StringN(0, 30, 200), rapid.Map(anyBytes, func(b []byte) string { return string(b) }),
		rapid.SampledFrom([]string{"base64:AA==", "int32", "table", "\u202e", "\u2028"}))
	anyTime = rapid.Map(rapid.Int64Range(-1e6, 2e12), func(seconds int64) time.Time { return time.Unix(seconds, 0) })
)

func anyValue(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), anyText.AsAny(), anyBytes.AsAny(), anyTime.AsAny(),
		rapid.Int8().AsAny(), rapid.Int16().AsAny(), rapid.Int32().AsAny(), rapid.Int64().AsAny(),
		rapid.Uint8().AsAny(), rapid.Uint16().AsAny(), rapid.Uint32().AsAny(),
		rapid.Float32().AsAny(), rapid.Float64().AsAny(), rapid.Just[any](math.Inf(-1)),
		rapid.Make[amqp.Decimal]().AsAny(),
	}
	if depth > 0 {
		list := rapid.Map(rapid.SliceOfN(anyValue(depth-1), 0, 3), func(items []any) []any {
			return append([]any{}, items...)
		})
		kinds = append(kinds, list.AsAny(), anyTable(depth-1).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func anyTable(depth int) *rapid.Generator[amqp.Table] {
	return rapid.Map(rapid.MapOfN(anyText, anyValue(depth), 0, 6), func(m map[string]any) amqp.Table { return m })
}

var anyMessage = rapid.Custom(func(t *rapid.T) (m Message) {
	m.Exchange, m.Key, m.Headers = anyText.Draw(t, "exchange"), anyText.Draw(t, "key"), anyTable(2).Draw(t, "headers")
	for _, field := range []*string{
		&m.ContentType, &m.ContentEncoding, &m.CorrelationId, &m.ReplyTo, &m.MessageId, &m.Type, &m.UserId, &m.AppId,
	} {
		*field = anyText.Draw(t, "property")
	}
	m.Expiration = strconv.Itoa(rapid.IntMin(0).Draw(t, "expiration"))
	m.DeliveryMode, m.Priority, m.Timestamp = rapid.Uint8().Draw(t, "mode"), rapid.Uint8().
		Draw(t, "priority"), anyTime.Draw(t, "time")
	m.Body = []byte(anyText.Draw(t, "body"))
	return m
})

func readAll(text string) (messages []Message, err error) {
	err = ReadAll(strings.NewReader(text), func(rec Record) error {
		messages = append(messages, rec.Message)
		return nil
	})
	return messages, err
}

func TestAnyMessageSurvivesExportAndImport(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := anyMessage.Draw(t, "message")
		var file bytes.Buffer
		if err := NewWriter(&file).Write(m); err != nil || bytes.Count(file.Bytes(), []byte("\n")) != 1 {
			t.Fatalf("%v in %s", err, &file)
		}
		// Like jq, this reads every number as a float and sorts the keys.
		var doc any
		if err := json.Unmarshal(file.Bytes(), &doc); err != nil {
			t.Fatal(err)
		}
		rewritten, _ := json.MarshalIndent(doc, "", " ")
		for _, text := range []string{file.String(), string(rewritten)} {
			got, err := readAll(text)
			if err != nil || !reflect.DeepEqual(got, []Message{m}) {
				t.Fatalf("%s\nreads as %#v, %v", text, got, err)
			}
		}
	})
}

// Files of format version 1 must open in every later release.
const versionOne = `{"version":1,"id":"0123456789ab","queue":"dlq","exchange":"x","routing_key":"k",` +
	`"properties":{"message_id":"m","timestamp":"2023-11-14T22:13:20Z"},"headers":{"n":{"int32":5},"t":{"table":{"b":{"bytes":"/w=="}}}},"body":"héllo"}`

func TestFilesAsPeopleSaveThemReadTheSame(t *testing.T) {
	want := Message{Exchange: "x", Key: "k", Publishing: amqp.Publishing{
		MessageId: "m", Timestamp: time.Unix(1_700_000_000, 0), Body: []byte("héllo"),
		Headers: amqp.Table{"n": int32(5), "t": amqp.Table{"b": []byte{0xff}}},
	}}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().
		String(versionOne + "\r\n" + versionOne)
	for name, text := range map[string]string{
		"clean": versionOne + "\n" + versionOne + "\n", "Notepad": "\ufeff" + versionOne + "\r\n\r\n \r\n" + versionOne,
		"Python": strings.NewReplacer("T22:13:20Z", " 23:13:20+0100", `:5}`, `:5.0}`, `:1,`, `:1.0,`).
			Replace(versionOne + "\n" + versionOne),
		"PowerShell": utf16, "jq -s": "[\n" + versionOne + ",\n" + versionOne + "\n]\n",
	} {
		if got, err := readAll(text); err != nil || !reflect.DeepEqual(got, []Message{want, want}) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestAFaultInAFileIsNamedWithItsLine(t *testing.T) {
	for bad, cause := range map[string]string{
		versionOne[:90]:                     "ends in the middle",
		`{"version":1,"body":"a",}`:         "not valid JSON",
		`{"version":2,"body":""}`:           "newer bolthole",
		`{"body":""}`:                       `no "version"`,
		`{"version":1}`:                     `no "body"`,
		"{\"version\":1,\"body\":\"\xe9\"}": "not UTF-8",
		`{"version":1,"body":"","headers":{"n":{"int8":300}}}`:        "not a valid int8",
		`{"version":1,"body":"","properties":{"expiration":"1 day"}}`: "milliseconds",
		`{"payload":"ab","payload_bytes":9}`:                          "truncated",
	} {
		if _, err := readAll(versionOne + "\n\n" + bad); err == nil || !strings.HasPrefix(err.Error(), "line 3: ") ||
			!strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v, want line 3 and %q", bad, err, cause)
		}
	}
}

func TestACopyKeepsItsFingerprint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := anyMessage.Draw(t, "message")
		c := m.CopyFor("dlq", rapid.Bool().Draw(t, "key taken"))
		c.Headers["x-delivery-count"] = int64(3)
		delete(c.Headers, "BCC") // as the broker does
		back := m
		delivered := FromDelivery(&amqp.Delivery{Exchange: c.Exchange, RoutingKey: c.Key, Headers: c.Headers})
		back.Exchange, back.Key, back.Headers = delivered.Exchange, delivered.Key, delivered.Headers
		if back.Fingerprint() != m.Fingerprint() {
			t.Fatalf("the copy reads as %#v", back)
		}
		back.Body = append([]byte{0}, m.Body...)
		if back.Fingerprint() == m.Fingerprint() {
			t.Fatal("another body has the same fingerprint")
		}
	})
}
