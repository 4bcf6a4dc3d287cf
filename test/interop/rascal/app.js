// An order service on Rascal. See ../interop_test.go for its protocol.
const { BrokerAsPromised, withDefaultConfig } = require('rascal');

const broken = process.env.HANDLER === 'broken';

// The bodies are encrypted, so a redrive that lost Rascal's headers could not be read.
const config = {
  encryption: { orders: { key: '00'.repeat(32), ivLength: 16, algorithm: 'aes-256-cbc' } },
  vhosts: {
    shop: {
      connection: { url: process.env.AMQP_URL },
      exchanges: ['shop', 'dead'],
      queues: { orders: { options: { arguments: { 'x-dead-letter-exchange': 'dead' } } }, parked: {} },
      bindings: ['shop[order.placed] -> orders', 'dead[#] -> parked'],
      publications: {
        placed: { exchange: 'shop', routingKey: 'order.placed', encryption: 'orders' },
        park: { exchange: 'dead' },
      },
      subscriptions: { charge: { queue: 'orders' } },
    },
  },
};

const lastResort = {
  nack: { strategy: 'republish', immediateNack: true },
  forward: { strategy: 'forward', publication: 'park' },
}[process.argv[2]];

async function main() {
  const broker = await BrokerAsPromised.create(withDefaultConfig(config));
  const tried = new Set();
  const subscription = await broker.subscribe('charge');
  subscription.on('message', (message, { order }, ackOrNack) => {
    if (broken || !tried.has(order)) {
      tried.add(order);
      const err = Object.assign(new Error(`card declined for order ${order}`), { code: 'EDECLINED' });
      return ackOrNack(err, [{ strategy: 'republish', attempts: 2 }, lastResort]);
    }
    console.log('handled', order);
    return ackOrNack();
  });
  if (process.env.PUBLISH === 'true') {
    for (const order of [101, 102, 103]) await broker.publish('placed', { order });
  }
}

main();
