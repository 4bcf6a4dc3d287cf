package triage

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

var (
	night  = time.Date(2026, 3, 14, 2, 0, 0, 0, time.UTC)
	parser = letter.Parser{Frameworks: framework.NewReader(nil)}
)

type object = map[string]any

// dead describes a letter. It was rejected in "work" at night, unless it says otherwise.
type dead struct {
	err, origin, reason string
	at                  time.Time
	body                any
	headers             amqp.Table
	properties          amqp.Publishing
}

func (d dead) letter() *letter.Letter {
	m := message.Message{Publishing: d.properties}
	if d.body != nil {
		m.Body, _ = json.Marshal(d.body)
	}
	death := amqp.Table{"queue": "work", "reason": "rejected", "time": night, "routing-keys": []any{"k"}}
	for name, given := range map[string]string{"queue": d.origin, "reason": d.reason} {
		if given != "" {
			death[name] = given
		}
	}
	if !d.at.IsZero() {
		death["time"] = d.at
	}
	m.Headers = amqp.Table{"x-death": []any{death}, "x-first-death-queue": death["queue"], "x-last-error": d.err}
	for name, value := range d.headers {
		m.Headers[name] = value
	}
	return parser.Parse(death["queue"].(string)+".dlq", m)
}

func add(t *Tally, count int, nth func(n int) dead) {
	for n := range count {
		t.Add(nth(n).letter())
	}
}

func causeNamed(t *testing.T, tally *Tally, name string) Cause {
	t.Helper()
	causes := tally.Result(night.Add(time.Hour), true).Causes
	i := slices.IndexFunc(causes, func(c Cause) bool { return c.Name == name })
	if i < 0 {
		t.Fatalf("no cause %q among %d", name, len(causes))
	}
	return causes[i]
}

func findings(c Cause) (all []string) {
	for _, v := range c.Common {
		all = append(all, fmt.Sprintf("%s=%v %.2f/%.2f", v.Field, v.Value, v.Share, v.Rest.Value))
	}
	return all
}

// word is a different word for each number, which Normalize leaves as it is.
func word(n int) string {
	return strings.Map(func(digit rune) rune { return 'p' + digit - '0' }, fmt.Sprint(n))
}

func TestACauseSpansQueuesAndIgnoresIDs(t *testing.T) {
	var tally Tally
	add(&tally, 30, func(n int) dead {
		return dead{
			err: fmt.Sprintf("order %d timed out", n), origin: []string{"billing", "billing", "mail"}[n%3],
			at: night.Add(time.Duration(29-n) * time.Second),
		}
	})
	add(&tally, 2, func(int) dead { return dead{reason: "expired"} })
	tally.Add(parser.Parse("parked", message.Message{}))

	r := tally.Result(night.Add(time.Hour), true)
	got, _ := json.Marshal(r.Causes[0])
	want := `{"cause":"order \u003cn\u003e timed out","error":"order \u003cn\u003e timed out","reason":"rejected",` +
		`"count":30,"approximate":false,"first":"2026-03-14T02:00:00Z","last":"2026-03-14T02:00:29Z","undated":0,` +
		`"stopped":true,"timeline":{"start":"2026-03-14T02:00:00Z","step_seconds":2,` +
		`"counts":[2,2,2,2,2,2,2,2,2,2,2,2,2,2,2]},` +
		`"queues":[{"name":"billing.dlq","vhost":"","count":20},{"name":"mail.dlq","vhost":"","count":10}],` +
		`"origins":[{"name":"billing","vhost":"","count":20,"consumers":null,"missing":false},` +
		`{"name":"mail","vhost":"","count":10,"consumers":null,"missing":false}],"no_origin":0,"common":[],` +
		`"filter":"cause == \"order \u003cn\u003e timed out\""}`
	if string(got) != want || r.Letters != 33 || len(r.Causes) != 3 {
		t.Fatalf("%d letters in %d causes, the first:\n%s\nwant\n%s", r.Letters, len(r.Causes), got, want)
	}
	if c := r.Causes[1]; c.Error.Known || c.Reason.Value != "expired" || c.Count != 2 {
		t.Errorf("without an error: %+v", c)
	}
	if c := r.Causes[2]; c.First.Known || c.Stopped.Known || c.Undated != 1 || c.NoOrigin != 1 || c.Reason.Known {
		t.Errorf("with nothing recorded: %+v", c)
	}
}

func TestStoppedIsKnownOnlyWhereTheLettersShowIt(t *testing.T) {
	for name, c := range map[string]struct {
		gap, quiet       time.Duration
		partial, undated bool
		want             opt.Opt[bool]
	}{
		"a burst, long over":        {gap: time.Second, quiet: 10 * time.Minute, want: opt.Some(true)},
		"one just died":             {gap: time.Second, quiet: 5 * time.Second, want: opt.Some(false)},
		"the broker's clock is on":  {gap: time.Second, quiet: -time.Hour, want: opt.Some(false)},
		"a trickle, between two":    {gap: time.Hour, quiet: 2 * time.Hour},
		"the newest were not read":  {gap: time.Second, quiet: time.Hour, partial: true},
		"some have no time":         {gap: time.Second, quiet: time.Hour, undated: true},
		"a part shows that it goes": {gap: time.Second, quiet: time.Second, partial: true, want: opt.Some(false)},
	} {
		var tally Tally
		add(&tally, 10, func(n int) dead { return dead{err: "boom", at: night.Add(-time.Duration(n) * c.gap)} })
		if c.undated {
			tally.Add(dead{err: "boom", headers: amqp.Table{"x-death": nil}}.letter())
		}
		if got := tally.Result(night.Add(c.quiet), !c.partial).Causes[0].Stopped; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestWhatIsAFinding(t *testing.T) {
	const tenant = "7b0c1f6e-4a52-4c1d-9a51-0d6c1f6e4a52"
	// only gives a field one value in the cause, and another in the rest.
	only := func(field string, ours, theirs any) func(int, bool) dead {
		return func(_ int, in bool) dead {
			return dead{body: object{field: map[bool]any{true: ours, false: theirs}[in]}}
		}
	}
	for name, c := range map[string]struct {
		size, rest int
		nth        func(n int, inCause bool) dead
		want       []string
	}{
		"a nested field": {50, 200, func(n int, in bool) dead {
			version := map[bool]string{true: "7.1", false: fmt.Sprint("6.", n%4)}[in]
			return dead{body: object{"id": n, "schema": 3, "paid": n%2 == 0, "client": object{"version": version}}}
		}, []string{"json.client.version=7.1 1.00/0.00"}},
		"one tenant of four": {40, 200, func(n int, in bool) dead {
			tenant := map[bool]string{true: "acme", false: []string{"acme", "b", "c", "d"}[n%4]}[in]
			return dead{headers: amqp.Table{"x-tenant": []byte(tenant)}}
		}, []string{"headers.x-tenant=acme 1.00/0.25"}},
		"most, in a property": {50, 50, func(n int, in bool) dead {
			return dead{properties: amqp.Publishing{AppId: map[bool]string{true: "ios", false: word(n)}[in && n < 40]}}
		}, []string{"app_id=ios 0.80/0.00"}},
		"half is not most": {50, 50, func(n int, in bool) dead { return dead{body: object{"a": in && n < 25}} }, nil},
		"anywhere in a list, counted once": {20, 20, func(n int, in bool) dead {
			items := []object{{"sku": word(n)}, {"sku": word(n + 100)}, {"sku": word(n + 200)}}
			if in {
				items[n%3]["sku"], items[(n+1)%3]["sku"] = "gift", "gift"
			}
			return dead{body: object{"items": items}}
		}, []string{"json.items[].sku=gift 1.00/0.00"}},
		"an odd name":         {9, 9, only("a-b[]", 1, 2), []string{`json["a-b[]"]=1 1.00/0.00`}},
		"null":                {9, 9, only("user_id", nil, 5), []string{"json.user_id=<nil> 1.00/0.00"}},
		"text is no number":   {9, 9, only("n", "7", 7), []string{"json.n=7 1.00/0.00"}},
		"a tenant's name":     {9, 9, only("tenant_id", "acme", "b"), []string{"json.tenant_id=acme 1.00/0.00"}},
		"a tenant's id":       {90, 9, only("tenant", tenant, "b"), []string{"json.tenant=" + tenant + " 1.00/0.00"}},
		"a dated API":         {9, 9, only("version", "2026-01-01", 1), []string{"json.version=2026-01-01 1.00/0.00"}},
		"one order, 12 times": {12, 90, only("order", 48013, 1), nil},
		"its short id":        {12, 90, only("orderId", 17, 1), nil},
		"its customer":        {12, 90, only("customer", "cus-9f3c2a1b", "b"), nil},
		"a trace":             {90, 90, only("trace_id", tenant, "b"), nil},
		"a time":              {90, 90, only("when", "2026-03-14T02:00:00Z", "b"), nil},
		"a date":              {90, 90, only("day", "2026-03-14", "b"), nil},
		"a time in words":     {90, 90, only("when", "Sat, 14 Mar 2026 02:00:00 GMT", "b"), nil},
		"a Unix time":         {90, 90, only("when", night.UnixMilli(), 1), nil},
		"a Unix time as text": {90, 90, only("when", fmt.Sprint(night.Unix()), "b"), nil},
		"a cause of two":      {2, 900, only("a", 1, 2), nil},
		"a cause of three":    {3, 900, only("a", 1, 2), []string{"json.a=1 1.00/0.00"}},
		"too few to tell":     {3, 3, only("a", 1, 2), nil},
		"all, and no rest":    {90, 0, only("a", 1, 2), nil},
		"all, and one other":  {900, 1, only("a", 1, 2), nil},
		"nearly all, and no rest": {100, 0, func(n int, _ bool) dead {
			return dead{body: object{"eu": n < 95, "paid": n < 60}}
		}, []string{"json.eu=true 0.95/0.00"}},
		"what restates the failure or the origin": {50, 50, func(_ int, in bool) dead {
			if !in {
				return dead{}
			}
			return dead{origin: "billing", reason: "delivery_limit", headers: amqp.Table{
				"x-retry-count": int32(5), "x-delivery-count": int64(3), "x-bolthole-run": "r", "service": "billing",
				"MT-Reason": "fault", "MT-Fault-InputAddress": "rabbitmq://h/billing", "MT-Fault-ConsumerType": "C",
				"why": "ours",
			}}
		}, nil},
		"a shared field before one service's schema": {50, 50, func(_ int, in bool) dead {
			return dead{body: map[bool]object{true: {"a": 1, "z": "new"}, false: {"z": "old"}}[in]}
		}, []string{"json.z=new 1.00/0.00", "json.a=1 1.00/0.00"}},
	} {
		t.Run(name, func(t *testing.T) {
			var tally Tally
			for err, count := range map[string]int{"ours": c.size, "theirs": c.rest} {
				add(&tally, count, func(n int) dead {
					d := c.nth(n, err == "ours")
					d.err = err
					return d
				})
			}
			if got := findings(causeNamed(t, &tally, "ours")); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAValueThatComesLateIsFoundAmongIDs(t *testing.T) {
	tally := Tally{bounds: bounds{causes: 10, values: 500, places: 10, fields: 100}}
	customer := func(err string, n int, name string) dead {
		return dead{err: err, body: object{"customer": name, "by_id": object{word(n): n}, "shard": n % 90}}
	}
	add(&tally, 2000, func(n int) dead { return customer("old", n, word(n)) })
	add(&tally, 1000, func(n int) dead { return customer("large", n, word(n)) })
	for n := range 3000 {
		tally.Add(customer("large", n, "globex").letter())
		if n%200 == 0 {
			tally.Add(customer("small", n+n/200, "acme").letter())
		}
	}
	small, large := causeNamed(t, &tally, "small").Common, causeNamed(t, &tally, "large").Common
	if len(small) != 1 || small[0].Value != "acme" || small[0].Share != 1 || small[0].ShareIsBound {
		t.Errorf("in the small cause: %+v", small)
	}
	if len(large) != 1 || large[0].Value != "globex" || large[0].Share != 0.75 || large[0].Rest.Value > 0.02 {
		t.Errorf("in the large cause: %+v", large)
	}
}

func TestALargeCauseSurvivesACrowdOfRareOnes(t *testing.T) {
	var tally Tally
	add(&tally, 3000, func(n int) dead { return dead{err: "no user " + word(n), body: object{"v": 1}} })
	add(&tally, 600, func(n int) dead {
		if n%2 == 0 {
			return dead{err: "no group " + word(n), body: object{"v": 1}}
		}
		return dead{err: "late", body: object{"v": 2}}
	})
	r := tally.Result(night, true)
	late := r.Causes[0]
	if late.Name != "late" || late.Count != 300 || late.Approximate ||
		!slices.Equal(findings(late), []string{"json.v=2 1.00/0.00"}) {
		t.Errorf("the largest cause: %+v", late)
	}
	if r.Folded != 3300-(len(r.Causes)-1) || len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "1,000 causes") {
		t.Errorf("%d causes, %d folded, notes %q", len(r.Causes), r.Folded, r.Notes)
	}
}

func TestABodyThatIsNotOpenedLoosensTheShares(t *testing.T) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	fmt.Fprint(zip, `{"v": 2}`)
	zip.Close()
	var tally Tally
	gzipped := func(err string, body []byte) func(int) dead {
		return func(int) dead {
			return dead{err: err, properties: amqp.Publishing{ContentEncoding: "gzip", Body: body}}
		}
	}
	add(&tally, 10, gzipped("ours", packed.Bytes()))
	add(&tally, 17, func(int) dead { return dead{err: "theirs", body: object{"v": 1}} })
	tally.Add(dead{err: "theirs", properties: amqp.Publishing{Body: []byte(`{"v": 2, "cut": "sh`)}}.letter())
	add(&tally, 1, gzipped("theirs", []byte("not gzip")))
	add(&tally, 1, func(int) dead { return dead{err: "theirs", body: object{"list": make([]int, 5000), "v": 2}} })

	want := Common{Field: "json.v", Value: int64(2), Share: 1, Rest: opt.Some(0.1), RestIsBound: true}
	if got := causeNamed(t, &tally, "ours").Common; !slices.Equal(got, []Common{want}) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if notes := tally.Result(night, true).Notes; len(notes) != 1 || !strings.Contains(notes[0], "bodies of 2 letters") {
		t.Errorf("notes: %q", notes)
	}
}

func BenchmarkAdd(b *testing.B) {
	letters := make([]*letter.Letter, 50_000)
	for n := range letters {
		letters[n] = dead{
			err: fmt.Sprintf("ledger answered 503 for order %d (request req-%08x)", n, n*7919),
			at:  night.Add(time.Duration(n) * time.Second), headers: amqp.Table{"traceparent": word(n)},
			body: object{
				"order": n, "placed": night, "total": n % 977, "currency": "EUR", "customer": object{"id": word(n)},
				"client": object{"version": fmt.Sprint("7.", n%3)}, "items": []object{{"sku": n % 50}, {"sku": n % 7}},
			},
		}.letter()
	}
	var tally Tally
	for n := 0; b.Loop(); n++ {
		tally.Add(letters[n%len(letters)])
	}
}
