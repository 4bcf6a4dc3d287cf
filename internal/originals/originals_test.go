package originals

import (
	"reflect"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/state"
)

// stored is what testdata/originals/version-1.s2 was written from. Neither may change.
func stored() []*Record {
	at := time.Unix(1_700_000_000, 0)
	full := message.Message{Exchange: "dlx", Key: "orders.created", Publishing: amqp.Publishing{
		ContentType: "application/json", ContentEncoding: "utf-8", CorrelationId: "c", ReplyTo: "r",
		Expiration: "60000", MessageId: "m", Type: "t", UserId: "u", AppId: "a", DeliveryMode: 2, Priority: 7,
		Timestamp: at, Body: []byte(`{"n":1}`),
		Headers: amqp.Table{
			"void": nil, "bool": true, "int8": int8(-1), "uint8": uint8(2), "int16": int16(-3), "uint16": uint16(4),
			"int32": int32(-5), "uint32": uint32(6), "int64": int64(-7), "float32": float32(0.5), "float64": 0.25,
			"decimal": amqp.Decimal{Scale: 2, Value: 314}, "time": at, "text": "é", "bytes": []byte{0xff},
			"x-death": []any{amqp.Table{"queue": "orders", "count": int64(1)}},
		},
	}}
	return []*Record{
		{Copy: full.Likeness(), Vhost: "shop", To: []string{"orders", "audit"}, Queue: "orders.dlq", Original: full},
		{Copy: message.Message{}.Likeness(), Vhost: "/", To: []string{"work"}},
	}
}

func expectStored(t *testing.T, run string) {
	t.Helper()
	var got []Record
	if err := Read(run, func(r Record) error {
		got = append(got, r)
		return nil
	}); err != nil || len(got) != len(stored()) {
		t.Fatalf("read %d records: %v", len(got), err)
	}
	for i, want := range stored() {
		if !reflect.DeepEqual(got[i], *want) {
			t.Errorf("got %+v\nwant %+v", got[i], *want)
		}
	}
}

func TestAFileOfVersion1OpensWholeAndStillNamesItsCopies(t *testing.T) {
	t.Setenv(state.Env, "testdata")
	expectStored(t, "version-1")
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	t.Setenv(state.Env, t.TempDir())
	w, err := Create("run")
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if err := w.Write(stored()); err != nil {
		t.Fatal(err)
	}
	expectStored(t, "run")
}
