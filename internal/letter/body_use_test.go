package letter

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/expr-lang/expr"
	"github.com/klauspost/compress/gzip"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

func TestAnExpressionGivesTheSameOnThePartThatIsParsedForIt(t *testing.T) {
	l := parse(amqp.Publishing{Body: []byte(`{"n":2,"key":"user","none":null,"user":{"id":7,"tags":["a","b"],"0":1},
		"items":[{"sku":"x","n":1,"parts":[{"w":5}]},{"sku":"y","n":2,"parts":[]},{"sku":"z","n":3,"parts":[{"w":1}]}]}`)})
	for _, source := range []string{
		`json`, `json.n`, `json.user`, `json.user?.tags[1]`, `json["user"]["0"]`, `json.items["1"].sku`, `json.n.deeper`,
		`json.items[-1].sku`, `json.items[json.n]`, `json[json.key].id`, `json.items[1:]`, `json.items[5]`,
		`[json.items[0].sku, json.items[2].n]`, `[json.items[0].sku, len(json.items)]`, `[json.user.id, len(json.user)]`,
		`[json[json.key].id, json.user.tags]`, `[json.user.tags, json[json.key].id]`, `[json.items[0].n, json.items]`,
		`len(json)`, `len(json.key)`, `json.user != nil`, `json.none == nil`, `json.none ?? json.user`,
		`"id" in json.user`, `keys(json.user) | sort()`, `toJSON(json.items)`, `json.items[0] == json.items[1]`,
		`any(json.items, .sku == "y")`, `map(json.items, #)`, `map(json.items, .parts)`, `sum(json.items, .n)`,
		`count(json.items, any(.parts, .w > json.n) && .n < 3)`, `json.items | all(len(#) == 3)`,
		`filter(json.items, .n > 1)`, `find(json.items, .n == 2).sku`, `map(json.items, filter(.parts, .w > 1))`,
		`reduce(json.items, #acc + .n, 0)`, `map(json.items, #index)`, `map(json.items, .parts)[0][0].w`,
		`map(json.items, {let item = #; item.sku})`, `let u = json.user; u.tags`, `$env.json.user`,
		`(json.n > 1 ? json.user : json.items).id`, `type == "" && json.n == 2`,
		`map(json.items, [.type, #[""], #["_"]])`,
		`map(json.items, .absent)`, `map(json.items, #["a-b"])`, `map(json.items, [.Member1, .n, .sku])`,
		`map(json.items, # != nil)`, `map(json.items, #?.absent?.deeper)`, `map(json.items, .absent ?? .n)`,
		`[map(json.items, .sku), sum(json.items, .n), len(json.items)]`, `[map(json.items, .n), json.items[-1].sku]`,
		`[len(json), json.user.id]`, `[len(json.items), json.items[0].n]`, `[len(json), len(json.user)]`,
	} {
		e, err := compile(source, false)
		if err != nil {
			t.Fatal(err)
		}
		var values [2]any
		for i, use := range []bodyUse{{json: payload.Whole}, bodyUseOf(source)} {
			_, _ = use.run(l, func(_ string, json any) {
				values[i], err = expr.Run(e.program, environment{JSON: json})
			})
			if err != nil {
				t.Errorf("%s: %v", source, err)
			}
		}
		if !reflect.DeepEqual(values[0], values[1]) {
			t.Errorf("%s gave %v on the whole and %v on the part", source, values[0], values[1])
		}
	}
}

func TestOnlyWhatAnExpressionNeedsCountsAgainstTheBudget(t *testing.T) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write([]byte(`{"id":7,"pad":"` + strings.Repeat("x", 36<<20) + `","items":[{"sku":"a"}]}`))
	_ = zip.Close()
	l := &Letter{Message: message.Message{Publishing: amqp.Publishing{ContentEncoding: "gzip", Body: packed.Bytes()}}}
	for source, fits := range map[string]bool{
		`json.id == 7 && any(json.items, .sku == "a") && body contains "x" && len(body) > 1`: true,
		`json.pad == "x"`: false, `lower(body) contains "x"`: false, `body + "x" == "y"`: false,
	} {
		ran := false
		_, err := bodyUseOf(source).run(l, func(string, any) { ran = true })
		if _, refused := errors.AsType[*payload.TooLargeError](err); ran != fits || refused == fits {
			t.Errorf("%s: ran is %v, and the error %v", source, ran, err)
		}
	}
}

func TestALongListCanBeSearched(t *testing.T) {
	item := `{"sku":"SKU-0048213","name":"A thing","quantity":2},`
	l := parse(amqp.Publishing{Body: []byte(`{"items":[` + strings.Repeat(item, 15<<20/len(item)) + `{"sku":"x"}]}`)})
	f, err := NewFilter(`len(json.items) > 1 && any(json.items, .sku == "x" && .quantity == nil)`)
	if err != nil {
		t.Fatal(err)
	}
	if matched, err := f.Match(l); !matched || err != nil {
		t.Errorf("got %v, %v", matched, err)
	}
}
