package demo

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const ordersBurst = 40

type order struct {
	ID        string `json:"order_id"`
	Warehouse string `json:"warehouse"`
	Quantity  int    `json:"quantity"`
	Coupon    string `json:"coupon,omitempty"`
}

func orders() System {
	return System{
		Name:    "orders",
		Summary: "Quorum queues, retry lanes, policies and streams, with all four reasons for a death",
		Look:    []string{"peek", ordersDLQ, "--group-by", "reason", "--lift-limit"},
		Recovery: "The north warehouse answers and coupons no longer crash the workers. Orders for no items still " +
			"fail.",
		topology: ordersTopology(),
		cast: func(r *Running) []application {
			// slow readers fall behind their opening burst, and then keep up.
			slow := func(name, queue string) application {
				return consumer{name: name, queue: queue, prefetch: 1, takes: time.Second}.application()
			}
			sender := func(name, key string, burst int) application {
				return publisher{name: name, confirms: true, burst: burst, every: 4 * time.Second,
					message: func(n int, dice *rand.Rand) outgoing {
						return jsonMessage(ordersExchange, key, randomID(dice, name), map[string]any{"sequence": n})
					}}.application(r)
			}
			return []application{
				consumer{name: "worker-1", queue: ordersWork, confirms: true, handle: orderWorker(r)}.application(),
				consumer{name: "worker-2", queue: ordersWork, confirms: true, handle: orderWorker(r)}.application(),
				consumer{
					name: "invoicer-1", queue: "orders.invoices", handle: r.acks("invoicer-1 sent an invoice"),
				}.application(),
				consumer{
					name: "invoicer-2", queue: "orders.invoices", handle: r.acks("invoicer-2 sent an invoice"),
				}.application(),
				consumer{name: "shipper", queue: "orders.shipping", takes: 50 * time.Millisecond}.application(),
				consumer{name: "pricer", queue: "orders.pricing", handle: pricer}.application(),
				consumer{name: "analytics", queue: ordersStream, args: amqp.Table{"x-stream-offset": "first"},
					takes: 3 * time.Second}.application(),
				slow("quoter", "orders.quotes"),
				slow("tracker", "orders.tracking"),
				slow("importer", "orders.imports"),

				publisher{name: "storefront", confirms: true, burst: ordersBurst, every: 2 * time.Second,
					message: orderMessage}.application(r),
				publisher{name: "cashier", burst: 150, every: time.Second,
					message: func(_ int, dice *rand.Rand) outgoing {
						m := jsonMessage(ordersExchange, "order.paid", randomID(dice, "paid"),
							map[string]any{"cents": dice.IntN(50_000)})
						m.Priority = pick[uint8](dice, 1, 1, 1, 5)
						return m
					}}.application(r),
				publisher{name: "clickstream", burst: 1500, every: time.Second,
					message: func(_ int, dice *rand.Rand) outgoing {
						partition := 0 // one customer makes most of the traffic
						if dice.IntN(10) == 0 {
							partition = 1 + dice.IntN(partitions-1)
						}
						return jsonMessage(superStream, strconv.Itoa(partition), randomID(dice, "click"),
							map[string]any{"page": dice.IntN(50)})
					}}.application(r),
				sender("quote-form", "quote.requested", 12),
				sender("courier", "parcel.moved", 30),
				sender("partner-feed", "order.imported", 30),
				priceClient(r),
			}
		},
	}
}

func orderMessage(n int, dice *rand.Rand) outgoing {
	o := order{
		ID: randomID(dice, "order"), Warehouse: pick(dice, "north", "south", "east", "west"),
		Quantity: 1 + dice.IntN(5),
	}
	key := "order.placed"
	if n < ordersBurst {
		switch n % 10 {
		case 3:
			o.Quantity = 0
		case 6:
			o.Coupon = "WELCOME"
		case 9:
			key = "order.plcaed" // a typing mistake, for the alternate exchange to catch
		}
	}
	return jsonMessage(ordersExchange, key, o.ID, o)
}

func orderWorker(r *Running) handler {
	return func(_ context.Context, ch *amqp.Channel, d amqp.Delivery) error {
		var o order
		switch valid := json.Unmarshal(d.Body, &o) == nil && o.Quantity > 0; {
		case !valid:
			return d.Reject(false)
		case o.Coupon != "" && r.inOutage():
			return d.Reject(true) // until the delivery limit ends it
		case o.Warehouse == "north" && r.inOutage():
			if retries(d) >= len(retryLanes) {
				return d.Reject(false)
			}
			next := nextAttempt(d, errors.New("reserve stock: the north warehouse timed out"))
			return replace(ch, d, outgoing{exchange: ordersRetry, key: retryLanes[retries(d)].name, Publishing: next})
		}
		r.count("workers fulfilled an order")
		return d.Ack(false)
	}
}

func pricer(_ context.Context, ch *amqp.Channel, d amqp.Delivery) error {
	return replace(ch, d, jsonMessage("", d.ReplyTo, d.MessageId, map[string]any{"cents": 1999}))
}

// priceClient asks for a price now and then, and reads the answer from a server-named exclusive queue.
func priceClient(r *Running) application {
	return application{"price-client", func(ctx context.Context, ch *amqp.Channel) (func() error, error) {
		inbox, err := ch.QueueDeclare("", false, true, true, false, nil)
		if err != nil {
			return nil, err
		}
		if err := ch.Qos(1, 0, false); err != nil {
			return nil, err
		}
		replies, err := ch.Consume(inbox.Name, "price-client", false, true, false, false, nil)
		if err != nil {
			return nil, err
		}
		return func() error {
			for n := range trafficLimit {
				request := jsonMessage("", "orders.pricing", "price-"+strconv.Itoa(n), map[string]any{"item": n})
				request.ReplyTo = inbox.Name
				if err := request.send(ch); err != nil {
					return err
				}
				reply, ok := <-replies
				if !ok {
					return amqp.ErrClosed
				}
				r.count("price-client got a reply")
				if err := errors.Join(reply.Ack(false), pause(ctx, 3*time.Second)); err != nil {
					return err
				}
			}
			return nil
		}, nil
	}}
}
