package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	shopExchange = "shop.orders"
	errorSuffix  = "_error"

	// The opening burst plays the shop's last 25 minutes, so that the incident has a history from the start.
	shopBurst = 300
	shopPace  = 5 * time.Second

	// The incident, by the number of the order with which each part of it begins.
	databaseDown, databaseUp = 10, 70
	badRelease               = 130

	firstOrder = 48000
	badVersion = "7.1"
)

// shopServices all read every order. The first databaseUsers of them share a database.
var shopServices = []string{
	"billing", "invoices", "ledger", "refunds", "tax",
	"analytics", "fraud", "loyalty", "mailer", "search", "shipping", "stock",
}

const databaseUsers = 5

type shopOrder struct {
	Order    int       `json:"order"`
	PlacedAt time.Time `json:"placed_at"`
	Customer string    `json:"customer"`
	Country  string    `json:"country"`
	Total    string    `json:"total"`
	Currency string    `json:"currency"`
	Client   struct {
		Platform string `json:"platform"`
		Version  string `json:"version"`
	} `json:"client"`
}

func shop() System {
	t := topology{exchanges: []exchange{{shopExchange, "fanout", nil}}, policies: []rabbithole.Policy{{
		// Somebody once tidied up, and a long incident will now push the oldest letters out.
		Name: "tidy", Pattern: "^billing_error$", ApplyTo: "queues",
		Definition: rabbithole.PolicyDefinition{"max-length": 1000},
	}}}
	for _, name := range shopServices {
		parking := name + errorSuffix
		t.exchanges = append(t.exchanges, exchange{parking, "fanout", nil})
		t.queues = append(t.queues, queue{name, nil}, queue{parking, nil})
		t.bindings = append(t.bindings, binding{from: shopExchange, to: name}, binding{from: parking, to: parking})
	}
	return System{
		Name:     "shop",
		Summary:  "One incident with two causes, in the error queues of twelve services",
		Look:     []string{"triage"},
		Recovery: "The services now read the amounts of app " + badVersion + ": redrive, and they take them.",
		topology: t,
		cast: func(r *Running) (apps []application) {
			opened := time.Now().Add(-shopBurst * shopPace)
			for i, name := range shopServices {
				s := &shopService{
					system: r, name: name, usesDatabase: i < databaseUsers, opened: opened, tried: map[int]bool{},
				}
				apps = append(apps, consumer{name: name, queue: name, prefetch: 50, handle: s.handle}.application())
			}
			checkout := publisher{name: "checkout", confirms: true, burst: shopBurst, every: shopPace,
				message: func(n int, dice *rand.Rand) outgoing { return shopMessage(n, dice, opened) }}
			return append(apps, checkout.application(r))
		},
	}
}

// shopMessage is the nth order. More and more come from the bad release of the app, which writes a decimal comma.
func shopMessage(n int, dice *rand.Rand, opened time.Time) outgoing {
	order := shopOrder{
		Order: firstOrder + n, PlacedAt: time.Now().UTC(), Customer: randomID(dice, "cus"),
		Country: pick(dice, "DE", "FR", "NL", "ES", "IT"), Currency: "EUR",
		Total: fmt.Sprintf("%d.%02d", 5+dice.IntN(200), dice.IntN(100)),
	}
	if n < shopBurst {
		order.PlacedAt = opened.Add(time.Duration(n) * shopPace).UTC()
	}
	order.Client.Platform, order.Client.Version = pick(dice, "ios", "android", "web"), pick(dice, "6.8", "6.9", "7.0")
	if n >= badRelease && (n%6 == 0 || dice.IntN(2*shopBurst) < 2*(min(n, shopBurst)-badRelease)) {
		order.Client.Version, order.Total = badVersion, strings.Replace(order.Total, ".", ",", 1)
	}
	m := jsonMessage(shopExchange, "order.placed", fmt.Sprint("order-", order.Order), order)
	m.Timestamp = order.PlacedAt
	return m
}

// shopService parks what it fails on as MassTransit does: in its own error queue, with the fault in headers.
type shopService struct {
	system       *Running
	name         string
	usesDatabase bool
	opened       time.Time
	tried        map[int]bool // by order
}

func (s *shopService) handle(_ context.Context, ch *amqp.Channel, d amqp.Delivery) error {
	var order shopOrder
	if err := json.Unmarshal(d.Body, &order); err != nil {
		return s.park(ch, d, time.Now(), "JsonException", err.Error())
	}
	now, again := order.PlacedAt, s.tried[order.Order] // A first attempt is made as of the order's own time.
	if again {
		now = time.Now()
	}
	s.tried[order.Order] = true

	switch sinceOpening := now.Sub(s.opened); {
	case s.usesDatabase && sinceOpening >= databaseDown*shopPace && sinceOpening < databaseUp*shopPace:
		return s.park(ch, d, now, "TimeoutException", fmt.Sprintf("no database connection for order %d", order.Order))
	case strings.Contains(order.Total, ",") && s.system.inOutage():
		return s.park(ch, d, now, "FormatException", order.Total+" is not an amount")
	case again:
		s.system.count("a service took a redriven order")
	default:
		s.system.count("a service took an order")
	}
	return d.Ack(false)
}

func (s *shopService) park(ch *amqp.Channel, d amqp.Delivery, at time.Time, exception, text string) error {
	s.system.count("a service failed with " + exception)
	headers := amqp.Table{}
	maps.Copy(headers, d.Headers)
	maps.Copy(headers, amqp.Table{
		"MT-Reason": "fault", "MT-Fault-InputAddress": "rabbitmq://shop/" + s.name,
		"MT-Fault-ExceptionType": exception, "MT-Fault-Message": text,
		"MT-Fault-Timestamp": at.UTC().Format(time.RFC3339Nano),
	})
	return replace(ch, d, outgoing{exchange: s.name + errorSuffix, key: d.RoutingKey, Publishing: amqp.Publishing{
		Headers: headers, ContentType: d.ContentType, DeliveryMode: d.DeliveryMode,
		MessageId: d.MessageId, Timestamp: d.Timestamp, AppId: d.AppId, Body: d.Body,
	}})
}
