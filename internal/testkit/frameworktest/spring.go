package frameworktest

import amqp "github.com/rabbitmq/amqp091-go"

const javaTrace = `org.springframework.amqp.rabbit.support.ListenerExecutionFailedException: Listener method 'public void shop.Billing.charge(shop.Order)' threw exception
	at org.springframework.amqp.rabbit.listener.adapter.MessagingMessageListenerAdapter.invokeHandler(MessagingMessageListenerAdapter.java:286)
Caused by: java.lang.IllegalStateException: could not charge order 101
	at shop.Billing.charge(Billing.java:41)
	... 12 more
Caused by: java.net.SocketTimeoutException: Read timed out
	at java.base/sun.nio.ch.NioSocketImpl.timedRead(NioSocketImpl.java:288)
	... 14 more
`

func spring() []Case {
	own := amqp.Table{"__TypeId__": "shop.Order"}
	republished := func(exchange, key string) amqp.Table {
		return amqp.Table{
			"x-original-exchange": exchange, "x-original-routingKey": key,
			"x-exception-message": "could not charge order 101", "x-exception-stacktrace": javaTrace,
		}
	}
	removes := []string{"removes x-exception-*, x-original-exchange, x-original-routingKey"}
	const timeout = "java.net.SocketTimeoutException: Read timed out"
	return []Case{{
		Name: "Spring AMQP", Framework: "Spring AMQP",
		Queue: "spring.errors", ParkedKey: "error.order.placed",
		Parked: order(own, republished("spring.shop", "order.placed")),
		Origin: "spring.billing", Exchange: "spring.shop", Key: "order.placed", Error: timeout, Retries: Unknown,
		Restored: order(own), Changes: removes,
	}, {
		Name: "Spring AMQP without a stack trace", Framework: "Spring AMQP",
		Queue: "spring.errors", ParkedKey: "error.spring.mail",
		Parked: order(amqp.Table{
			"x-original-exchange": "", "x-original-routingKey": "spring.mail", "x-exception-message": "mailbox full",
		}),
		Origin: "spring.mail", Key: "spring.mail", Error: "mailbox full", Retries: Unknown,
		Restored: order(), Changes: removes,
	}, {
		Name: "Spring Cloud Stream partition", Framework: "Spring Cloud Stream",
		Queue: "orders.billing.dlq", ParkedKey: "orders.billing-1",
		Parked: order(own, republished("orders", "orders-1"), amqp.Table{"retry-count": int64(2)}),
		Origin: "orders.billing-1", Exchange: "orders", Key: "orders-1", Error: timeout, Retries: 2,
		Restored: order(own), Changes: append([]string{"resets retry-count"}, removes...),
	}}
}
