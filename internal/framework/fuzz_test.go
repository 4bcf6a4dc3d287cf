package framework_test

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/frameworktest"
)

var fuzzReader = framework.NewReader(vhostOfCases(), framework.Convention{
	Origin: "rascal.from", Stack: "json.trace", Retries: "laravel.tries",
})

// survives checks what must hold for any message at all.
func survives(t *testing.T, queue string, m message.Message) {
	t.Helper()
	before := m.Fingerprint()
	f := fuzzReader.Read(queue, m)
	if f.Origin == queue || f.Origin != "" && f.Ambiguous != "" || f.Retries < 0 {
		t.Errorf("an impossible failure: %+v", f)
	}
	for _, keepRetries := range []bool{false, true} {
		got, restored := restore(fuzzReader, queue, m, keepRetries)
		if !restored.Unwrapped && !bytes.Equal(got.Body, m.Body) {
			t.Errorf("the body changed to %q", got.Body)
		}
		if err := got.Headers.Validate(); err != nil || got.Headers == nil {
			t.Errorf("the headers cannot be published: %v, %#v", err, got.Headers)
		}
	}
	if m.Fingerprint() != before {
		t.Error("the original changed")
	}
}

// damage calls check with each value in a header table replaced by each wrong one, nested values too.
func damage(table amqp.Table, check func()) {
	wrong := []any{
		nil, true, "", "{", `[[]]`, `{"properties":7}`, "\xff\x1b[2J", []byte("3"), int64(-1), 1e300,
		time.Unix(1<<40, 0),
		amqp.Decimal{}, []any{}, []any{nil, amqp.Table{}}, amqp.Table{}, amqp.Table{"attempts": []any{int32(1)}},
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		right := table[name]
		for _, table[name] = range wrong {
			check()
		}
		table[name] = right
		if list, ok := right.([]any); ok && len(list) > 0 {
			right = list[0]
		}
		if nested, ok := right.(amqp.Table); ok {
			damage(nested, check)
		}
	}
}

func TestMalformedMessagesAreSurvived(t *testing.T) {
	for _, c := range frameworktest.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			m := parked(c).Clone()
			damage(m.Headers, func() { survives(t, c.Queue, m) })
			for end := 0; end < len(c.Parked.Body); end += 13 {
				m.Body = c.Parked.Body[:end]
				survives(t, c.Queue, m)
			}
		})
	}
}

// FuzzParked replaces the body and one header of a real case.
func FuzzParked(f *testing.F) {
	cases := frameworktest.Cases()
	for i, c := range cases {
		f.Add(uint8(i), "x-error", "", c.Parked.Body)
		for _, name := range slices.Sorted(maps.Keys(c.Parked.Headers)) {
			if text, ok := c.Parked.Headers[name].(string); ok {
				f.Add(uint8(i), name, text, c.Parked.Body)
			}
		}
	}
	f.Fuzz(func(t *testing.T, index uint8, name, text string, body []byte) {
		c := cases[int(index)%len(cases)]
		m := parked(c).Clone()
		m.Headers[name], m.Body = text, body
		survives(t, c.Queue, m)
	})
}

func FuzzRootCauseFirst(f *testing.F) {
	for _, c := range frameworktest.Cases() {
		f.Add(fuzzReader.Read(c.Queue, parked(c)).Stack + " ¤")
	}
	f.Add("A: one ---> B: ¤\n   --- End of inner exception stack trace ---\n ---> (Inner Exception #1) C: ¤<---\n")
	f.Fuzz(func(t *testing.T, stack string) {
		if got := framework.RootCauseFirst(stack); strings.Count(got, "¤") != strings.Count(stack, "¤") {
			t.Errorf("text was lost or repeated: %q", got)
		}
	})
}
