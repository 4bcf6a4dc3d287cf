package framework

import (
	"runtime"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/message"
)

func TestATasksArgumentsAreNotParsed(t *testing.T) {
	args := `"args":[` + strings.Repeat("{},", 1<<20) + `{}]`
	for name, body := range map[string]string{
		"Celery":   `{"task":"add","id":"1",` + args + `,"retries":3}`,
		"Dramatiq": `{"actor_name":"add","message_timestamp":1,` + args + `,"options":{"retries":3}}`,
	} {
		m := message.Message{Publishing: amqp.Publishing{Body: []byte(body)}}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		f := NewReader(nil).Read("dlq", m)
		runtime.ReadMemStats(&after)
		if took := after.TotalAlloc - before.TotalAlloc; f.Framework != name || f.Retries != 3 || took > 1<<20 {
			t.Errorf("%s took %d bytes, and gave %+v", name, took, f)
		}
	}
}
