package letter

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/message"
)

func parse(p amqp.Publishing) *Letter {
	return Parser{Frameworks: framework.NewReader(nil), MaxBody: 1000}.Parse("dlq", message.Message{
		Publishing: p, Exchange: "dlx", Key: "dead",
	})
}

// died takes "queue reason" for each death, newest first.
func died(deaths ...string) (entries []any) {
	for _, d := range deaths {
		queue, reason, _ := strings.Cut(d, " ")
		entries = append(entries, amqp.Table{
			"queue": queue, "reason": reason, "count": int64(2), "time": time.Now().Add(-time.Hour),
			"exchange": "to-" + queue, "routing-keys": []any{"key-" + queue},
		})
	}
	return entries
}

func TestTheOriginIsTheNewestDeathThatWasNoWait(t *testing.T) {
	for origin, deaths := range map[string][]any{
		"work":   died("lane expired", "work rejected", "older rejected"),
		"lane":   died("lane expired", "older expired"),
		"before": died("dlq rejected", "before maxlen"),
	} {
		if l := parse(amqp.Publishing{Headers: amqp.Table{"x-death": deaths}}); l.Origin != origin ||
			l.Exchange != "to-"+origin || l.Key != "key-"+origin {
			t.Errorf("want %s, got %+v", origin, l)
		}
	}
	if l := parse(amqp.Publishing{Headers: amqp.Table{"x-death": died("dlq expired")}}); l.Origin != "" {
		t.Errorf("a death in the queue itself gave the origin %s", l.Origin)
	}
}

func TestFilters(t *testing.T) {
	full := parse(amqp.Publishing{
		Type: "order", MessageId: "m1",
		Body: []byte(`{"tenant_id":"acme","id":9007199254740993,"user":{"tags":["a"]},"ok":false}`),
		Headers: amqp.Table{
			"x-death": died("work rejected"), "x-retry-count": int32(5), "text": "7",
			"x-exception-message": "read timeout",
		},
	})
	bare := parse(amqp.Publishing{Body: []byte(`{}`)})
	for _, source := range []string{
		`reason == "rejected" && json.tenant_id == "acme"`, `headers["x-retry-count"] >= 5 && age < duration("2h")`,
		`error contains "timeout"`,
		`key == "key-work" && exchange == "to-work" && origin == "work" && deaths == 2 && retries == 5 && redrives == 0`,
		`type == "order" && message_id == "m1" && size > 10 && body contains "acme"`,
		`json.id == 9007199254740993 && json.id != 9007199254740992`, `json.user.tags[0] == "a"`,
		`"a" in json.user.tags`,
		// A missing field matches in neither direction.
		`json.tenant_id != "other"`, `json.tenant_id not in ["other"]`, `!json.ok`, `json.id + 1 > 5`,
		`age < duration("2h")`, `json.user != nil`,
		`retries < 9`, `retries != nil`, `reason != "expired"`, `origin not in ["other"]`, `error != ""`,
		`json.tenant_id != ""`,
		`!(json.tenant_id == "other" || json.id == 1)`, `not (json.ok && size > 0)`, `!!(json.id > 1 || json.ok)`,
		`age < duration("1d12h")`, `headers.text >= 7 && 8 > headers.text && headers.text == "7"`,
	} {
		f, err := NewFilter(source)
		if err != nil {
			t.Fatal(err)
		}
		for l, want := range map[*Letter]bool{full: true, bare: false} {
			if got, err := f.Match(l); got != want || err != nil {
				t.Errorf("%s on %s gave %v, %v", source, l.Message.Body, got, err)
			}
		}
	}
	for _, source := range []string{"", "size", "nope == 1", `reason = "x"`, `size > "big"`, `age > duration("soon")`} {
		if _, err := NewFilter(source); err == nil {
			t.Errorf("%q was accepted", source)
		}
	}
}

func TestATextFilterAndItsExpressionAgree(t *testing.T) {
	l := parse(amqp.Publishing{Body: []byte(`say "Hello" \ there`)})
	for text, want := range map[string]bool{`"hello" \`: true, "DEAD": true, "absent": false} {
		expression, err := NewFilter(TextFilter(text).String())
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range []*Filter{TextFilter(text), expression} {
			if got, err := f.Match(l); got != want || err != nil {
				t.Errorf("%s gave %v, %v", f, got, err)
			}
		}
	}
}

func TestBodiesAreDecompressedUpToTheLimit(t *testing.T) {
	for encoding, packer := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"zstd":    func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
	} {
		for size, fits := range map[int]bool{1000: true, 1001: false} {
			var packed bytes.Buffer
			w := packer(&packed)
			_, _ = w.Write(make([]byte, size))
			_ = w.Close()
			body, err := parse(amqp.Publishing{ContentEncoding: encoding, Body: packed.Bytes()}).Body()
			if (err == nil) != fits || fits && len(body) != size {
				t.Errorf("%s of %d bytes gave %d, %v", encoding, size, len(body), err)
			}
		}
	}
}

func TestAGroupingTellsLettersApartByItsField(t *testing.T) {
	var letters []*Letter
	for _, text := range []string{"disk full", "order 17 not found", "order 4211 not found"} {
		letters = append(letters, parse(amqp.Publishing{Headers: amqp.Table{"x-exception-message": text}}))
	}
	for field, want := range map[string]int{"error": 2, "headers.x-exception-message": 3, "json.missing": 1,
		"retries": 1} {
		valueOf, err := NewGrouping(field)
		if err != nil {
			t.Fatal(err)
		}
		groups := map[string]bool{}
		for _, l := range letters {
			groups[valueOf(l)] = true
		}
		if len(groups) != want {
			t.Errorf("%s gave %v", field, groups)
		}
	}
}
