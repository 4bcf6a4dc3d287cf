package mgmt

import (
	"testing"

	"github.com/bolthole-dev/bolthole/internal/broker"
)

func TestAReasonHoldsNoPassword(t *testing.T) {
	for term, want := range map[string]string{
		`"failed to connect to source"`:                         "failed to connect to source",
		"{bad_uri,\n  \"amqp://me:p@ss@host/v\"}":               `{bad_uri, "amqp://host/v"}`,
		`{refused,{amqp_params_network,<<"me">>,<<"secret">>}}`: "{refused,{…",
		`{options,"amqps://host?keyfile=k&password=secret"}`:    `{options,"amqps://host?keyfile=k&…`,
	} {
		if got := cleanReason(term); got != want {
			t.Errorf("%s became %s, not %s", term, got, want)
		}
	}
}

func TestTheEndsOfAShovelDefinition(t *testing.T) {
	r := &moverReader{
		API: Of(broker.New(broker.Options{AMQP: []string{"amqp://balancer:5672"}})),
		overview: func() object {
			return object{"listeners": []any{map[string]any{"node": "rabbit@one", "port": "5673"}}}
		},
	}
	for want, definition := range map[string]object{
		"queue q in vhost /":                       {"src-uri": "amqp://", "src-queue": "q"},
		"queue q in vhost a/b":                     {"src-uri": "amqp://me:p/w@one:5673/a%2Fb", "src-queue": "q"},
		"queue q in vhost v":                       {"src-uri": []any{"amqp://balancer/v"}, "src-queue": "q"},
		"queue q in vhost / at localhost:5672":     {"src-uri": "amqp://localhost", "src-queue": "q"},
		"exchange x in vhost v at far:5671":        {"src-uri": "amqps://me:pw@far/v?password=pw", "src-exchange": "x"},
		"queue k in vhost /":                       {"src-uri": "amqp://", "src-exchange": "", "src-exchange-key": "k"},
		"queue a b in vhost v":                     {"src-uri": "amqp://one:5673?hostname=vhost:v", "src-address": "/queues/a%20b"},
		"address topic in vhost / at bus.far:5671": {"src-uri": "amqps://bus.far", "src-address": "topic"},
	} {
		var m Mover
		r.readEnds(&m, definition, "-")
		if got := m.From.String(); got != want {
			t.Errorf("%v is read as %q, not %q", definition, got, want)
		}
	}
}
