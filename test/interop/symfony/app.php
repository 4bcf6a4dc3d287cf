<?php
// An order service on Symfony Messenger, wired as FrameworkBundle wires it.
// See ../interop_test.go for its protocol.

use Symfony\Component\DependencyInjection\ServiceLocator;
use Symfony\Component\EventDispatcher\EventDispatcher;
use Symfony\Component\Messenger\{Envelope, Event, EventListener, Handler, MessageBus, Middleware, Retry, Stamp, Worker};
use Symfony\Component\Messenger\Bridge\Amqp\Transport\{AmqpTransport, Connection};
use Symfony\Component\Messenger\Transport\Serialization\{Normalizer\FlattenExceptionNormalizer, PhpSerializer, Serializer};
use Symfony\Component\Serializer as Json;

foreach (['DependencyInjection', 'ErrorHandler', 'EventDispatcher', 'Messenger', 'Messenger/Bridge/Amqp', 'PropertyAccess', 'Serializer'] as $component) {
    require "Symfony/Component/$component/autoload.php";
}

final class Charge
{
    public function __construct(public int $order)
    {
    }
}

function transport(string $name): AmqpTransport
{
    $connection = Connection::fromDsn(getenv('AMQP_URL')."/$name");
    $json = new Serializer(new Json\Serializer(
        [new FlattenExceptionNormalizer(), new Json\Normalizer\DateTimeNormalizer(), new Json\Normalizer\ArrayDenormalizer(), new Json\Normalizer\ObjectNormalizer()],
        [new Json\Encoder\JsonEncoder()],
    ));

    return new AmqpTransport($connection, 'json' === $GLOBALS['argv'][1] ? $json : new PhpSerializer());
}

function locator(object $service): ServiceLocator
{
    return new ServiceLocator(['async' => fn () => $service]);
}

$broken = 'broken' === getenv('HANDLER');
$tried = [];
$handler = function (Charge $charge) use ($broken, &$tried) {
    if ($broken || !isset($tried[$charge->order])) {
        $tried[$charge->order] = true;
        throw new DomainException("card declined for order $charge->order");
    }
    echo "handled $charge->order\n";
};
$bus = new MessageBus([
    new Middleware\RejectRedeliveredMessageMiddleware(),
    new Middleware\FailedMessageProcessingMiddleware(),
    new Middleware\HandleMessageMiddleware(new Handler\HandlersLocator([Charge::class => [$handler]])),
]);

[$orders, $failed] = [transport('orders'), transport('failed')];
$failed->setup();
$events = new EventDispatcher();
$events->addSubscriber(new EventListener\AddErrorDetailsStampListener());
$events->addSubscriber(new EventListener\SendFailedMessageForRetryListener(locator($orders), locator(new Retry\MultiplierRetryStrategy(2, 10))));
$events->addSubscriber(new EventListener\SendFailedMessageToFailureTransportListener(locator($failed)));
$events->addListener(Event\WorkerMessageFailedEvent::class, function (Event\WorkerMessageFailedEvent $event) {
    if (!$event->willRetry()) {
        echo "gave up: {$event->getThrowable()->getMessage()}\n";
    }
}, -200);

foreach ('true' === getenv('PUBLISH') ? [101, 102, 103] : [] as $order) {
    $orders->send(new Envelope(new Charge($order), [new Stamp\BusNameStamp('messenger.bus.default')]));
}
// The failure transport has no retry strategy, as with max_retries: 0.
$receivers = 'failed' === ($argv[2] ?? '') ? ['failed' => $failed] : ['async' => $orders];
(new Worker($receivers, $bus, $events))->run(['sleep' => 20_000]);
