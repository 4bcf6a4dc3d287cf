package message

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"pgregory.net/rapid"
)

func TestDeathsAreFoundAmongAnyJunk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, entries := []Death{}, []any{}
		for range rapid.IntRange(0, 5).Draw(t, "entries") {
			d := Death{
				Queue:    "q" + anyText.Draw(t, "queue"),
				Reason:   rapid.SampledFrom([]Reason{Rejected, Expired, MaxLen, DeliveryLimit}).Draw(t, "reason"),
				Count:    rapid.Int64Min(1).Draw(t, "count"),
				Time:     time.Unix(rapid.Int64Range(1e5, 4e9).Draw(t, "time"), 0),
				Exchange: anyText.Draw(t, "exchange"), Keys: []string{anyText.Draw(t, "key")},
			}
			want, entries = append(want, d), append(entries, anyValue(1).Draw(t, "junk"), amqp.Table{
				"queue": d.Queue, "reason": string(d.Reason), "count": d.Count, "time": d.Time, "exchange": d.Exchange,
				"routing-keys": []any{d.Keys[0]},
			})
		}
		if got := (Message{
			Publishing: amqp.Publishing{Headers: amqp.Table{"x-death": entries}},
		}).Deaths(); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestADeathWithFieldsOfAnyTypeStaysUsable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entry := amqp.Table{"queue": "work"}
		for _, field := range []string{"reason", "count", "time", "exchange", "routing-keys"} {
			entry[field] = anyValue(1).Draw(t, field)
		}
		got := Message{Publishing: amqp.Publishing{Headers: amqp.Table{"x-death": []any{entry}}}}.Deaths()
		if _, err := json.Marshal(got); err != nil || len(got) != 1 || got[0].Queue != "work" || got[0].Count < 1 {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}
