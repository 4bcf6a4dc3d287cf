//go:build bench

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/testkit/payloadtest"
)

// The goal: decoding another format adds at most twice the time of a scan of the same letters as JSON.
func TestFormatsAgainstJSON(t *testing.T) {
	binary, count, v := buildStatic(t), sized(30_000), bt.New(t)
	protoFile, avroFile := payloadtest.Schemas(t)
	order := payloadtest.Order{ID: "o-1", Customer: 48013, Status: "PAID"}
	order.Items = slices.Grow(order.Items, 20)[:20]
	for i := range order.Items {
		order.Items[i].SKU = fmt.Sprint("sku-", i)
	}
	var contenders []contender
	for _, m := range []amqp.Publishing{
		{ContentType: "application/json", Body: order.JSON()},
		{ContentType: "application/protobuf", Type: "shop.v1.Order", Body: order.Protobuf()},
		{ContentType: "application/msgpack", Body: order.MessagePack()},
		{ContentType: "application/cbor", Body: order.CBOR()},
		{ContentType: "avro/binary", Body: order.Avro()},
		{ContentType: "application/xml", Body: order.XML()},
	} {
		queue, field := fmt.Sprint("q", len(contenders)), "json.status"
		if m.ContentType == "application/xml" {
			field = "json.Order.status"
		}
		v.Queue(queue)
		letters := slices.Repeat([]amqp.Publishing{m}, count)
		for n := range letters {
			letters[n].MessageId = fmt.Sprint(n)
		}
		v.Publish("", queue, letters...)
		contenders = append(contenders, contender{m.ContentType, func(t *testing.T) time.Duration {
			v.WaitDepth(queue, count)
			return command(t, binary, v, "peek", queue, "--group-by", field, "--proto", protoFile,
				"--avro-schema", avroFile).wall
		}})
	}
	race(t, count, contenders...)
}
