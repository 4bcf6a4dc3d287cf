package frameworktest

import (
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// EasyNetQEnvelope parks the JSON text as EasyNetQ does.
func EasyNetQEnvelope(json string) amqp.Publishing {
	return amqp.Publishing{
		Type: "EasyNetQ.SystemMessages.Error, EasyNetQ", DeliveryMode: amqp.Persistent, Body: []byte(json),
	}
}

func easyNetQ() []Case {
	const unwraps = "unwraps the EasyNetQ error envelope"
	failure := `"Exception":` + strconv.Quote(dotnetTrace) +
		`,"DateTime":"2026-03-14T09:26:53Z","Message":"{\u0022order\u0022:101}"`

	current := order(amqp.Table{
		"null": nil, "bool": true, "u8": uint8(200), "i8": int8(-8), "i16": int16(-16), "i32": int32(-32),
		"u32": uint32(32),
		"i64": int64(1<<53 + 1), "f32": float32(1.5), "f64": 2.5, "price": amqp.Decimal{Scale: 2, Value: -1999},
		"sent": time.Unix(failedAt.Unix(), 0), "text": "é", "tenant": "acme", "raw": []byte{0xff, 0},
		"list": []any{int32(1), "a"}, "table": amqp.Table{"n": int64(2)},
	})
	current.Type, current.CorrelationId, current.Priority, current.Timestamp = "Shop.Order, Shop", "c-1",
		3, time.Unix(failedAt.Unix(), 0)

	return []Case{{
		Name: "EasyNetQ", Framework: "EasyNetQ", Queue: "EasyNetQ_Default_Error_Queue", ParkedKey: "eu",
		Parked: EasyNetQEnvelope(
			`{"RoutingKey":"eu","Exchange":"Shop.Order, Shop","Queue":"Shop.Order, Shop_billing",` + failure + `,
			"BasicProperties":{"ContentType":"application/json","DeliveryMode":2,"Priority":3,"CorrelationId":"c-1","Expiration":"00:01:00",
			"MessageId":"m-101","Timestamp":1773480413,"Type":"Shop.Order, Shop","Headers":{
				"null":{"Type":1,"Value":null},"bool":{"Type":2,"Value":true},"u8":{"Type":3,"Value":200},"i8":{"Type":4,"Value":-8},
				"i16":{"Type":5,"Value":-16},"i32":{"Type":6,"Value":-32},"u32":{"Type":7,"Value":32},"i64":{"Type":8,"Value":9007199254740993},
				"f32":{"Type":9,"Value":1.5},"f64":{"Type":10,"Value":2.5},"price":{"Type":11,"Value":-19.99},"sent":{"Type":12,"Value":1773480413},
				"text":{"Type":13,"Value":"\u00E9"},"tenant":{"Type":14,"Value":"YWNtZQ=="},"raw":{"Type":17,"Value":"/wA="},
				"list":{"Type":15,"Value":[{"Type":6,"Value":1},{"Type":14,"Value":"YQ=="}]},"table":{"Type":16,"Value":{"n":{"Type":8,"Value":2}}}}}}`),
		Origin: "Shop.Order, Shop_billing", Exchange: "Shop.Order, Shop", Key: "eu", Error: dotnetTimeout,
		Retries: Unknown, At: failedAt,
		Restored: current, Changes: []string{unwraps},
	}, {
		Name: "EasyNetQ before Queue and header types", Framework: "EasyNetQ", Queue: "EasyNetQ_Default_Error_Queue",
		ParkedKey: "us",
		Parked: EasyNetQEnvelope(`{"RoutingKey":"us","Exchange":"Shop.Refund:Shop",` + failure + `,
			"BasicProperties":{"ContentType":"application/json","ContentEncoding":null,"DeliveryMode":2,"MessageId":"m-101","MessageIdPresent":true,
			"Timestamp":0,"Headers":{"tenant":"YWNtZQ==","region":{"$type":"System.Byte[], mscorlib","$value":"dXM="},"n":7}}}`),
		Origin: "Shop.Refund:Shop_ledger", Exchange: "Shop.Refund:Shop", Key: "us", Error: dotnetTimeout,
		Retries: Unknown, At: failedAt,
		Restored: order(amqp.Table{"tenant": "acme", "region": "us", "n": int64(7)}), Changes: []string{unwraps},
		Warnings: []string{"its header types are inferred: this EasyNetQ version did not record them"},
	}}
}
