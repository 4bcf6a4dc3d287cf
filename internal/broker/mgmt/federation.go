package mgmt

import (
	"context"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

func (r *moverReader) federationLinks(ctx context.Context) (links []Mover) {
	listed, err := broker.Call(ctx, r.client, (*rabbithole.Client).ListFederationLinks)
	if err != nil {
		r.unlisted(Federation, "federation links", err)
	}
	for _, item := range listed {
		o := object(item)
		m := Mover{
			Kind: Federation, Name: o.text("upstream"), Vhost: o.text("vhost"), Node: o.text("node"),
			State: o.text("status"), Reason: cleanReason(o.text("error")),
			From: r.endpointAt(o.text("uri")), To: Endpoint{Vhost: o.text("vhost")},
		}
		if o.text("type") == "queue" {
			m.From.Queue = o.text("upstream_queue")
			m.To.Queue = o.text("queue")
		} else {
			m.From.Exchange = opt.Some(o.text("upstream_exchange"))
			m.To.Exchange = opt.Some(o.text("exchange"))
		}
		links = append(links, m)
	}
	return links
}
