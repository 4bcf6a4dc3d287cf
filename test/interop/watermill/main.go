// Command watermill is an order service on Watermill. See ../interop_test.go for its protocol.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
)

func main() {
	url, broken := os.Getenv("AMQP_URL"), os.Getenv("HANDLER") == "broken"
	logger := watermill.NewStdLogger(false, false)

	queues := amqp.NewDurableQueueConfig(url)
	config, topic := queues, "orders"
	if os.Args[1] == "pubsub" {
		config, topic = amqp.NewDurablePubSubConfig(url, amqp.GenerateQueueNameConstant("orders")), "shop"
	}
	must(get(amqp.NewSubscriber(queues, logger)).SubscribeInitialize("poison"))
	subscriber := get(amqp.NewSubscriber(config, logger))
	must(subscriber.SubscribeInitialize(topic))

	router := get(message.NewRouter(message.RouterConfig{}, logger))
	router.AddMiddleware(
		get(middleware.PoisonQueue(get(amqp.NewPublisher(queues, logger)), "poison")),
		middleware.Retry{MaxRetries: 2}.Middleware,
	)
	tried := map[string]bool{}
	router.AddConsumerHandler("charge", topic, subscriber, func(m *message.Message) error {
		order := string(m.Payload)
		if broken || !tried[order] {
			tried[order] = true
			return fmt.Errorf("card declined for order %s", order)
		}
		fmt.Println("handled", order)
		return nil
	})

	if os.Getenv("PUBLISH") == "true" {
		publisher := get(amqp.NewPublisher(config, logger))
		for _, order := range []string{"101", "102", "103"} {
			must(publisher.Publish(topic, message.NewMessage(watermill.NewUUID(), []byte(order))))
		}
	}
	must(router.Run(context.Background()))
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
