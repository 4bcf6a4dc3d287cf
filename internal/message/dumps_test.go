package message

import (
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// testdata/README.md says which tool wrote each fixture, and from which messages.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readInput(file io.ReadSeeker) (records []Record, strays []string, err error) {
	in, err := Open(file)
	if err != nil {
		return nil, nil, err
	}
	err = in.Each(func(rec Record) error {
		records = append(records, rec)
		return nil
	})
	return records, in.Strays, err
}

func readPath(t *testing.T, path string) (records []Record, strays []string, err error) {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	return readInput(file)
}

// wantCaveats requires exactly these caveats, each given by a phrase of its text and by its fields.
func wantCaveats(t *testing.T, rec Record, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for _, caveat := range rec.Caveats {
		phrase := caveat.Text
		for known := range want {
			if strings.Contains(caveat.Text, known) {
				phrase = known
			}
		}
		got[phrase] = strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(caveat.Fields)), " "), "headers.", "")
	}
	if !maps.Equal(got, want) {
		t.Errorf("%q has the caveats\n%q\nwant\n%q", rec.MessageId, got, want)
	}
}

// withoutDeath checks the record of a fixture's one death, types included, and returns the rest of the message.
func withoutDeath(t *testing.T, m Message) Message {
	t.Helper()
	death := m.Headers["x-death"].([]any)[0].(amqp.Table)
	if at, ok := death["time"].(time.Time); !ok || at.Year() != 2026 {
		t.Errorf("it died at %#v", death["time"])
	}
	want := amqp.Table{
		"count": int64(1), "exchange": "orders", "queue": "work", "reason": "rejected",
		"routing-keys": []any{"order.paid"}, "time": death["time"],
	}
	if !reflect.DeepEqual(death, want) {
		t.Errorf("its death is %#v", death)
	}
	return m.WithoutHistory()
}

// fixtureMessages are the three messages of the fixtures. differing has the headers on which the formats differ.
func fixtureMessages(differing amqp.Table) []Message {
	headers := amqp.Table{
		"bool": true, "int8": int64(-8), "uint8": int64(200), "int16": int64(-16), "int32": int64(-32),
		"int64": int64(math.MaxInt64), "float64": 2.2, "string": "héllo", "void": nil,
		"table": amqp.Table{"inner": amqp.Table{"n": int64(1)}, "empty": amqp.Table{}},
	}
	maps.Copy(headers, differing)
	return []Message{
		{Key: "dlq", Publishing: amqp.Publishing{
			ContentType: "application/octet-stream", ContentEncoding: "identity", DeliveryMode: 2, Priority: 3,
			CorrelationId: "c", ReplyTo: "replies", MessageId: "every", Timestamp: time.Unix(1_700_000_000, 0),
			Type: "kind", UserId: "guest", AppId: "app", Headers: headers, Body: []byte{0, 0xff, 0xfe, '\n', 0x1b},
		}},
		{Key: "dlq", Publishing: amqp.Publishing{
			MessageId: "plain", ContentType: "application/json", DeliveryMode: 2,
			Headers: amqp.Table{"tenant": "acme"}, Body: []byte("{\"name\":\"Zoë\"}\r\n"),
		}},
		{Key: "dlq", Publishing: amqp.Publishing{MessageId: "empty", Headers: amqp.Table{}, Body: []byte{}}},
	}
}

func readFixture(t *testing.T, name string, want []Message) []Record {
	t.Helper()
	records, strays, err := readPath(t, filepath.Join("testdata", name))
	if err != nil || len(records) != len(want) || strays != nil {
		t.Fatalf("%d messages, strays %q, %v", len(records), strays, err)
	}
	for i, rec := range records {
		if got := withoutDeath(t, rec.Message); !reflect.DeepEqual(got, want[i]) {
			t.Errorf("read\n%#v\nwant\n%#v", got, want[i])
		}
	}
	return records
}

func TestTheAPIsAnswerIsRestoredAndItsGuessesNamed(t *testing.T) {
	want := fixtureMessages(amqp.Table{
		"bytes": []byte{1, 2, 0xff}, "not-utf8": []byte("a\xff\xfeb"), "list": []any{int64(1), "two", []any{}, nil},
		"decimal": 2.314, "float32": float64(float32(1.1)), "time": int64(1_700_000_000),
		"uint16": int64(60_000), "uint32": int64(4e9),
	})
	for _, version := range []string{"3.10.8", "3.13.7", "4.2.5"} {
		t.Run(version, func(t *testing.T) {
			records := readFixture(t, "get-"+version+".json", want)
			wantCaveats(t, records[0], map[string]string{
				"sent as bytes": "bytes not-utf8", "sent as float64": "decimal float32 float64",
				"sent as int64": "int16 int32 int64 int8 list table time uint16 uint32 uint8",
				"sent as void":  "list void",
			})
			wantCaveats(t, records[1], nil)
			wantCaveats(t, records[2], nil)
		})
	}
}

func TestDumpsOfGoToolsAreRestoredAndTheirGuessesNamed(t *testing.T) {
	for name, emptyIsCertain := range map[string]bool{
		"rabtap.json": false, "rabtap-nopp.json": false, "rabtap-json": false, "rabtap-raw": true,
		"dump-queue-full": true,
	} {
		t.Run(name, func(t *testing.T) {
			headers := amqp.Table{
				"bytes": "AQL/", "not-utf8": "a\ufffd\ufffdb", "list": []any{int64(1), "two", nil, nil},
				"decimal": amqp.Decimal{Scale: 2, Value: 314}, "float32": 1.1, "time": "2023-11-15T03:43:20+05:30",
			}
			unsigned := ""
			if strings.HasPrefix(name, "rabtap") {
				headers["uint16"], headers["uint32"], unsigned = int64(60_000), int64(4e9), "uint16 uint32 "
			}
			records := readFixture(t, name, fixtureMessages(headers))
			wantCaveats(t, records[0], map[string]string{
				"valid base64": "bytes", "U+FFFD": "not-utf8", "a timestamp": "time", "as a decimal": "decimal",
				"sent as int64": "float32 float64 int16 int32 int64 int8 list table " + unsigned + "uint8",
				"sent as void":  "list void",
			})
			wantCaveats(t, records[1], nil)
			if emptyIsCertain {
				wantCaveats(t, records[2], nil)
			} else {
				wantCaveats(t, records[2], map[string]string{".dat file": "body"})
			}
		})
	}
}

func TestADumpOfBodiesAloneSaysWhatItLacks(t *testing.T) {
	records, _, err := readPath(t, "testdata/dump-queue-bodies")
	if err != nil || len(records) != 3 {
		t.Fatalf("%d messages, %v", len(records), err)
	}
	for i, want := range fixtureMessages(nil) {
		if !reflect.DeepEqual(records[i].Message, Message{Publishing: amqp.Publishing{Body: want.Body}}) {
			t.Errorf("read %#v", records[i].Message)
		}
		wantCaveats(t, records[i], map[string]string{"only with -full": "properties and headers"})
	}
}

func TestATimestampInMillisecondsSurvivesRabbitmqDumpQueue(t *testing.T) {
	readFixture(t, "dump-queue-ms", []Message{{Key: "dlq", Publishing: amqp.Publishing{
		MessageId: "ms", Timestamp: time.Unix(1_700_000_000_123, 0), Headers: amqp.Table{}, Body: []byte("late"),
	}}})
}

func TestEachHeaderValueOfADumpIsReadAsItsLikeliestOriginal(t *testing.T) {
	const api, rabtap = `{"payload":"b","properties":{"headers":{"h":VALUE}}}`, `{"RoutingKey":"","Body":"Yg==","Headers":{"h":VALUE}}`
	line := strings.Repeat("/", 76) + `\n`
	for _, c := range []struct {
		format, written string
		want            any
		caveat          string
	}{
		{api, `"Not UTF-8, base64 is: ` + line + `"`, slices.Repeat([]byte{0xff}, 57), "sent as bytes"},
		{api, `"Not UTF-8, base64 is: ` + line + `/w=="`, slices.Repeat([]byte{0xff}, 58), "sent as bytes"},
		{api, `[{"in":"Not UTF-8, base64 is: /w=="}]`, []any{amqp.Table{"in": []byte{0xff}}}, "sent as bytes"},
		{api, `"Not UTF-8, base64 is: aGk="`, "Not UTF-8, base64 is: aGk=", "sent as text"},
		{api, `"Not UTF-8, base64 is: ?"`, "Not UTF-8, base64 is: ?", "sent as text"},
		{api, `"\u0000\u0001"`, "\x00\x01", "control characters"},
		{api, `"a\n\tb"`, "a\n\tb", ""},
		{api, `2.0`, 2.0, "sent as float64"},
		{api, `{"a\ufffdb":true}`, amqp.Table{"a\ufffdb": true}, "U+FFFD"},
		{api, `{"bytes":"text"}`, amqp.Table{"bytes": "text"}, ""},
		{rabtap, `100000000000000000000`, 1e20, "a number"},
		{rabtap, `{"Scale":1,"Value":-50.0}`, amqp.Decimal{Scale: 1, Value: -50}, "as a decimal"},
		{rabtap, `{"Scale":"1","Value":"x"}`, amqp.Table{"Scale": "1", "Value": "x"}, ""},
		{rabtap, `"AAE="`, "AAE=", "valid base64"},
		{rabtap, `"0af7651916cd43dd"`, "0af7651916cd43dd", ""},
		{rabtap, `"2026-01-02T03:04:05.678Z"`, "2026-01-02T03:04:05.678Z", ""},
		{rabtap, `"undefined"`, "undefined", ""},
	} {
		records, _, err := readInput(strings.NewReader(strings.Replace(c.format, "VALUE", c.written, 1)))
		must(t, err)
		if got := records[0].Headers["h"]; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s reads as %#v, want %#v", c.written, got, c.want)
		}
		want := map[string]string{c.caveat: "h"}
		delete(want, "")
		wantCaveats(t, records[0], want)
	}
}

func TestDamageOutsideTheHeadersIsNamed(t *testing.T) {
	for text, want := range map[string]map[string]string{
		`{"payload":"","routing_key":"\ufffd","properties":{"correlation_id":"a\ufffdb"}}`: {
			"U+FFFD": "correlation_id routing_key",
		},
		`{"payload":"ZoÃ«","payload_bytes":4}`:                             {"another encoding": "body"},
		`{"Exchange":"amq.rabbitmq.trace","RoutingKey":"k","Body":"Yg=="}`: {"firehose": "properties"},
	} {
		records, _, err := readInput(strings.NewReader(text))
		must(t, err)
		wantCaveats(t, records[0], want)
	}
}

func TestADumpOfOurOwnCopyHasTheOriginalsAddress(t *testing.T) {
	got, err := readAll(`{"payload":"","exchange":"","routing_key":"dlq",` +
		`"properties":{"headers":{"x-bolthole-exchange":"dlx","x-bolthole-key":"order.paid"}}}`)
	if err != nil || got[0].Exchange != "dlx" || got[0].Key != "order.paid" || len(got[0].Headers) > 0 {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestWhatIsNoDumpIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		`{"error":"not_found","reason":"queue_not_found"}`:            `error from the management API, and holds no message: "queue_not_found"`,
		`{"type":"published","routed_queues":["q"],"payload":"Yg=="}`: "tracing plugin",
		"------ message received on 2026-01-02T03:04:05Z ------":      "--format json",
		"\x1f\x8b\x08\x00": "unpacked first",
		`{"headers":null,"properties":{"priority":0}}`:                  "import their folder",
		`{"RoutingKey":"k"}`:                                            `no "Body"`,
		`{"RoutingKey":"k","Body":"{\"edited\":1}"}`:                    "must be base64",
		`{"RoutingKey":"k","Body":"","Hedaers":{}}`:                     `unknown field "Hedaers"`,
		`{"RoutingKey":"k","Body":"","Priority":300}`:                   "not a valid uint8",
		`{"payload":"","properties":"@{headers=}"}`:                     `"properties" must be a JSON object`,
		`{"payload":"","properties":{"headers":"@{tenant=acme}"}}`:      `"headers" must be a JSON object`,
		`{"payload":"","properties":{"headers":{"n":[1e999]}}}`:         `header "n": 1e999 is too large`,
		`[{"payload":""},{"payload":"a","payload_bytes":2}]`:            "line 1, message 2: the payload is truncated",
		"[\n{\n\"payload\":\"\"\n},\n\n{\n\"payload\" \"\"}]":           "line 6, message 2: the message that starts",
		strings.Repeat("\n", 100_000) + "{\n\"body\":\"\"\n}\n\n{}\n\n": "line 100001: ",
	} {
		if _, err := readAll(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.80q gave %v, want %q", text, err, cause)
		}
	}
}

func FuzzReadAll(f *testing.F) {
	for _, name := range []string{"get-4.2.5.json", "rabtap-nopp.json"} {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Add(versionOne)
	f.Fuzz(func(t *testing.T, text string) {
		messages, _ := readAll(text)
		for _, m := range messages {
			if err := m.Headers.Validate(); err != nil {
				t.Errorf("the AMQP client would refuse the headers: %v", err)
			}
		}
	})
}
