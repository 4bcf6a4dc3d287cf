//go:build bench

package bench

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/human"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// The goal: six small messages that each inflate to 48 MiB of JSON are read in 128 MiB.
func TestBodiesThatInflate(t *testing.T) {
	const mostMemory = 128 << 20
	binary, v, size := buildStatic(t), bt.New(t), sized(48<<20)
	v.Queue("dlq")
	for n := range 6 {
		item := []string{`0,`, `{},`, `{"sku":"a","n":1},`}[n%3]
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		fmt.Fprintf(zip, `{"items":[%s0],"order":"o-%d"}`, strings.Repeat(item, size/len(item)), n)
		bt.Must(t, zip.Close())
		v.Publish("", "dlq", amqp.Publishing{ContentEncoding: "gzip", Body: packed.Bytes()})
	}
	v.WaitDepth("dlq", 6)
	for _, args := range [][]string{
		{"export", "dlq", "--filter", `json.order == "o-5"`},
		{"peek", "dlq", "--group-by", "json.order"},
	} {
		c := command(t, binary, v, args...)
		fmt.Printf("FIGURE %s: %s, on six bodies of %s: %v (goal: %s)\n", t.Name(), strings.Join(args, " "),
			human.Bytes(size), c, human.Bytes(mostMemory))
		if c.peak > mostMemory {
			t.Errorf("it took %s", human.Bytes(c.peak))
		}
	}
}
