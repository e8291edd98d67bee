"""RabbitMQ, in and out: outcomes and appeals are consumed, and the log's decisions are published."""
