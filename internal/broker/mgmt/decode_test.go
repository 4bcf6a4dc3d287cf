package mgmt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/broker"
)

func FuzzAnAnswerIsReadAsTheStandardLibraryReadsIt(f *testing.F) {
	for _, seed := range []string{
		``, `[]`, `{}`, `null`, `[{"a":1},[],{"a":"1"}] `, `[{"a":1}`, `[{"a":1},]`, `[{"a":1]`, `[{1:1}]`, `[{}] x`,
		`{"n":9007199254740993,"f":1.0,"t":true,"true":"true","l":[null,false,{}],"n":"\u00e9\n"}`, "[\"\xff\"]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, answer []byte) {
		var want any
		standard := json.NewDecoder(bytes.NewReader(answer))
		standard.UseNumber()
		valid := json.Valid(answer) && standard.Decode(&want) == nil
		var got reply
		if err := got.UnmarshalJSON(answer); (err == nil) != valid || valid && !reflect.DeepEqual(got.value, want) {
			t.Errorf("got %#v, %v; want %#v", got.value, err, want)
		}
		same := func(o object) object { return o }
		l := list[object]{check: &vhostCheck{vhost: broker.AllVhosts}, read: same}
		_, isList := want.([]any)
		if err := l.UnmarshalJSON(answer); (err == nil) != isList ||
			isList && !reflect.DeepEqual(l.items, readEach(want, same)) {
			t.Errorf("as a list: got %#v, %v; want %#v", l.items, err, want)
		}
	})
}

func TestItemsNameTheirVhostWhereAnotherCouldAnswer(t *testing.T) {
	for vhost, named := range map[string]bool{
		"shop": false, "eu-1.shop": false,
		"/": true, "/shop": true, "a%41": true, "a+b": true, "..": true, "detailed": true, broker.AllVhosts: true,
	} {
		api := Of(broker.New(broker.Options{Vhost: vhost}))
		check, query := api.checkFor(api.scoped("queues"), columns("name,vhost,consumers"))
		item := object{"name": "q"}
		if strings.Contains(query.Get("columns"), "vhost") != named || !check.keeps(item) ||
			!named && item.text("vhost") != vhost {
			t.Errorf("%q is asked for %v, and its item is %v", vhost, query, item)
		}
	}
}

func BenchmarkReadingTenThousandQueues(b *testing.B) {
	var items []string
	for n := range 10_000 {
		items = append(items, fmt.Sprintf(`{"arguments":{"x-queue-type":"classic"},"auto_delete":false,"consumers":0,`+
			`"durable":true,"effective_policy_definition":{},"exclusive":false,"message_bytes":0,"messages":%d,`+
			`"messages_ready":%[1]d,"messages_ready_details":{"rate":0.0},"messages_unacknowledged":0,`+
			`"name":"service-%05d.events","node":"rabbit@one","state":"running","type":"classic"}`, n%7, n))
	}
	answer := []byte("[" + strings.Join(items, ",") + "]")
	b.ReportAllocs()
	for b.Loop() {
		l := list[Queue]{check: &vhostCheck{vhost: "shop", implied: true}, read: readQueue}
		if err := l.UnmarshalJSON(answer); err != nil || len(l.items) != len(items) {
			b.Fatal(len(l.items), err)
		}
	}
}
