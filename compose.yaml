# Two nodes of one fleet, with PostgreSQL and RabbitMQ. docs/deploy.md explains it.
#
#   printf 'POSTGRES_PASSWORD=%s\nRABBITMQ_PASSWORD=%s\n' $(openssl rand -hex 16) $(openssl rand -hex 16) > .env
#   docker compose up --build --wait
#   docker compose exec node-1 fairmark token create --role operator --name admin
name: fairmark

x-node: &node
  build: .
  environment:
    FAIRMARK_STORE: postgresql://fairmark@postgres/fairmark
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put one in .env, as the top of compose.yaml shows}
    FAIRMARK_BROKER: amqp://fairmark:${RABBITMQ_PASSWORD:?Put one in .env, as the top of compose.yaml shows}@rabbitmq/
  depends_on:
    postgres: { condition: service_healthy }
    rabbitmq: { condition: service_healthy }
  restart: unless-stopped
  stop_grace_period: 30s # a node drains for up to 20
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]

services:
  node-1:
    <<: *node
    ports: ["127.0.0.1:8470:8470"]

  node-2:
    <<: *node
    ports: ["127.0.0.1:8471:8470"]

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: fairmark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fairmark]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  rabbitmq:
    image: rabbitmq:4-management
    hostname: rabbitmq # its data is filed under this name
    environment:
      RABBITMQ_DEFAULT_USER: fairmark
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD}
    ports: ["127.0.0.1:5672:5672", "127.0.0.1:15672:15672"]
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck:
      # Run as root during the first start, this would make a cookie file that the broker cannot read.
      test: [CMD, gosu, rabbitmq, rabbitmq-diagnostics, --quiet, check_port_connectivity]
      interval: 10s
      timeout: 15s
      start_period: 1m
    restart: unless-stopped

volumes:
  postgres:
  rabbitmq:
