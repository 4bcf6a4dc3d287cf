package transform

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"pgregory.net/rapid"

	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/payload"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

func apply(t *testing.T, program string, m amqp.Publishing) ([]byte, error) {
	t.Helper()
	p, err := Compile(program)
	if err != nil {
		t.Fatal(err)
	}
	return p.Apply(&letter.Letter{Message: message.Message{Publishing: m}})
}

func TestWhatIsNotTouchedStaysAsItWasWritten(t *testing.T) {
	const odd = `"z": 1.10, "id": 123456789012345678901234567890, "e": 1E400, "s": "\u00fc\/\ud800"`
	for _, c := range [][3]string{
		{`.n += 1`, `{` + odd + `, "n": 9007199254740993}`, `{` + odd + `, "n": 9007199254740994}`},
		{`.a.b = "x"`, "\ufeff {\n  \"a\" : {\"b\":1},\n  \"c\":[ ]\n}\n", "\ufeff {\n  \"a\" : {\"b\":\"x\"},\n  \"c\":[ ]\n}\n"},
		{`del(.a)`, `{"a":1, "b":2}`, `{ "b":2}`},
		{`del(.b) | .d = 1 | .c = "<"`, `{"b":2}`, `{"c":"<","d":1}`},
		{`del(.[0])`, `[1.0, 2.0, 3.0]`, `[2.0, 3.0]`},
		{`. + [null]`, `[]`, `[null]`},
		{`.a`, `{"a":[1.50]}`, `[1.50]`},
		{`.`, `{` + odd + `}`, ``},
		{`.n = 1`, `{"n": 1}`, ``},
	} {
		if got, err := apply(t, c[0], amqp.Publishing{Body: []byte(c[1])}); string(got) != c[2] || err != nil {
			t.Errorf("%s on %s gave %s, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

func anyJSON(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{rapid.SampledFrom([]any{nil, true, 1.5, "a", `"`, ", :"})}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyJSON(depth-1), 0, 3).AsAny(),
			rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", ","}), anyJSON(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestARewrittenTextHoldsTheNewValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, _ := json.MarshalIndent(anyJSON(3).Draw(t, "old"), "", " ")
		want := anyJSON(3).Draw(t, "new")
		changed, err := rewrite(text, want)
		var got any
		if err != nil || json.Unmarshal(changed, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s became %s, %v", text, changed, err)
		}
	})
}

func TestCompressionIsKept(t *testing.T) {
	for _, c := range [][2]string{{"gzip", "gzip"}, {"deflate", "deflate"}, {"zstd", "zstd"}, {"gzip", ""}} {
		m := amqp.Publishing{ContentEncoding: c[1], Body: payload.Compress(c[0], []byte(`{"n":1}`))}
		got, _ := apply(t, ".n = 2", m)
		doc, err := payload.Labels{ContentEncoding: c[0]}.Decode(got, 0)
		if err != nil || doc.Text() != `{"n":2}` {
			t.Fatalf("%q gave %q, %v", c, got, err)
		}
		doc.Close()
	}
}

func TestALetterThatCannotBeTransformedSaysWhy(t *testing.T) {
	for _, c := range [][3]string{
		{`empty`, `{}`, "no value"},
		{`1, 2`, `{}`, "more than one"},
		{`repeat(1)`, `{}`, "more than one"},
		{`.a | tonumber`, `{"a":"x"}`, "tonumber"},
		{`1, error("late")`, `{}`, "late"},
		{`.a = nan`, `{}`, "cannot hold"},
		{`reduce range(60) as $i (1; [., .])`, `{}`, "more than 128 MiB"},
		{`reduce range(200) as $i (1; [.])`, `{}`, "nests"},
		{`.`, `{"a":1,"a":2}`, "name twice"},
		{`.`, `plain text`, "not JSON"},
		{`.`, `<a>1</a>`, "XML, and only JSON"},
	} {
		got, err := apply(t, c[0], amqp.Publishing{Body: []byte(c[1])})
		if got != nil || err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s on %s gave %s, %v; want %q", c[0], c[1], got, err, c[2])
		}
	}
}

func TestABadProgramIsWrongUsage(t *testing.T) {
	for _, source := range []string{"", ".a |", "nope(1)", "$x", `import "a" as a; .`, "input"} {
		if _, err := Compile(source); err == nil || problem.KindOf(err) != problem.Usage {
			t.Errorf("%q gave %v", source, err)
		}
	}
}
