"""An order service on Celery. See ../interop_test.go for its protocol."""

import os
import sys

from celery import Celery
from kombu import Exchange, Queue

broken = os.environ["HANDLER"] == "broken"
quorum = sys.argv[1] == "quorum"  # retries then wait in the celery_delayed_N queues

dead = Exchange("dead", type="fanout")
orders = Queue(
    "orders",
    Exchange("shop", type="topic" if quorum else "direct"),
    routing_key="order.placed",
    queue_arguments={"x-dead-letter-exchange": dead.name, "x-queue-type": sys.argv[1]},
)

app = Celery("shop", broker=os.environ["AMQP_URL"])
app.conf.update(
    task_queues=[orders],
    task_default_queue=orders.name,
    task_acks_late=True,
    task_acks_on_failure_or_timeout=False,  # reject, so that the broker dead-letters it
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
    broker_transport_options={"confirm_publish": True},
)
tried = set()


@app.task(bind=True, name="shop.charge", max_retries=2)
def charge(self, order):
    if broken or order not in tried:
        tried.add(order)
        raise self.retry(exc=ValueError(f"card declined for order {order}"), countdown=1 if quorum else 0)
    print("handled", order, flush=True)


with app.connection_for_write() as connection:
    Queue("parked", dead)(connection.default_channel).declare()
if os.environ["PUBLISH"] == "true":
    for order in (101, 102, 103):
        charge.delay(order)
app.worker_main(["--quiet", "worker", "--pool=solo", "--without-gossip", "--without-mingle", "--without-heartbeat"])
