version: 1
current: prod
contexts:
  - name: prod
    url: amqps://oncall@mq1.example.com/orders,amqps://mq2.example.com
    api: https://mq.example.com/rmq
    password_env: MQ_PASSWORD
    read_only: true
    timeout: 30s
    colour: red
