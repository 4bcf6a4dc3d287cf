package mgmt

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// shovels joins two lists: the status of a shovel names its ends only while it runs, and its definition has no state.
func (r *moverReader) shovels(ctx context.Context) []Mover {
	// rabbit-hole's ShovelStatus lacks the reason, the node and both ends.
	shovels, statusErr := getList(ctx, r.API, "shovels", nil, func(o object) Mover {
		m := Mover{
			Kind: Shovel, Name: o.text("name"), Vhost: o.text("vhost"), Node: o.text("node"), State: o.text("state"),
			Reason: cleanReason(o.text("reason")),
		}
		if o["src_uri"] != nil {
			r.readEnds(&m, o, "_")
		}
		return m
	})
	if statusErr != nil {
		r.unlisted(Shovel, "shovels", statusErr)
		if len(r.unknown) == 0 {
			return nil
		}
	}
	// rabbit-hole's ListShovels would fail on one definition with a number written as text.
	definitions, err := broker.Call(ctx, r.client, func(c *rabbithole.Client) ([]rabbithole.RuntimeParameter, error) {
		return c.ListRuntimeParametersFor("shovel")
	})
	position := map[[2]string]int{}
	hiddenEnds := false
	for i, m := range shovels {
		position[[2]string{m.Vhost, m.Name}] = i
		inScope := r.client.Vhost() == broker.AllVhosts || r.client.Vhost() == m.Vhost
		hiddenEnds = hiddenEnds || inScope && m.From == Endpoint{}
	}
	// RabbitMQ 3.13 drops a shovel from the statuses between two attempts to connect. 4.2 keeps it.
	if errors.Is(err, broker.ErrForbidden) && statusErr == nil &&
		(hiddenEnds || !broker.Version(r.overview().text("rabbitmq_version")).AtLeast(4, 2)) {
		r.unknown = append(r.unknown,
			"without the policymaker tag, a shovel that does not run may be missing or lack its ends")
	} else if err != nil && statusErr == nil && !errors.Is(err, broker.ErrForbidden) {
		r.unlisted(Shovel, "shovels that do not run", err)
	}
	for _, d := range definitions {
		i, reported := position[[2]string{d.Vhost, d.Name}]
		if !reported {
			i = len(shovels)
			shovels = append(shovels, Mover{Kind: Shovel, Name: d.Name, Vhost: d.Vhost})
			if statusErr == nil {
				shovels[i].State = NotStarted
			}
		}
		if value, ok := d.Value.(map[string]any); ok && shovels[i].From == (Endpoint{}) {
			r.readEnds(&shovels[i], value, "-")
		}
	}
	return shovels
}

// readEnds reads a status, whose fields are like src_uri, or a definition, whose fields are like src-uri.
func (r *moverReader) readEnds(m *Mover, o object, separator string) {
	end := func(side string) Endpoint {
		field := func(words ...string) string { return side + separator + strings.Join(words, separator) }
		uris := append(o.texts(field("uri")), o.text(field("uri"))) // A definition may list several nodes.
		e := r.endpointAt(uris[0])
		e.Queue = o.text(field("queue"))
		e.Key = o.text(field("exchange", "key"))
		if exchange, set := o[field("exchange")].(string); set {
			e.Exchange = opt.Some(exchange)
		}
		if address := o.text(field("address")); address != "" {
			e.readAddress(address, uris[0])
		}
		if e.Exchange == opt.Some("") && e.Key != "" {
			return Endpoint{Broker: e.Broker, Vhost: e.Vhost, Queue: e.Key}
		}
		return e
	}
	m.From = end("src")
	m.To = end("dest")
}

// readAddress reads an AMQP 1.0 end, whose URI names the vhost in its query.
func (e *Endpoint) readAddress(address, uri string) {
	_, rawQuery, _ := strings.Cut(uri, "?")
	query, _ := url.ParseQuery(rawQuery)
	vhost, _ := strings.CutPrefix(query.Get("hostname"), "vhost:")
	e.Vhost = cmp.Or(vhost, "/")
	for _, prefix := range []string{"/queues/", "/amq/queue/", "/queue/"} {
		if escaped, ok := strings.CutPrefix(address, prefix); ok {
			e.Queue, _ = url.PathUnescape(escaped)
			return
		}
	}
	e.Address = address
}
