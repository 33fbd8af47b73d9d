# Kafka, ClickHouse, Grafana and stallwatch's four services. docs/cluster.md explains it.
#   docker compose up                   watches the sources in infra/compose/stallwatch.yaml
#   docker compose --profile demo up    adds a simulated fleet
# The default passwords and tokens are public. Set your own in .env before you publish a port.
name: stallwatch

x-stallwatch: &stallwatch
  build: { context: ., dockerfile: infra/Dockerfile }
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  stop_grace_period: 30s
  # The second is each replica's own. It remembers the notices that are open, to end them after a restart.
  volumes: ['./infra/compose:/etc/stallwatch:ro', /var/lib/stallwatch]
  # For the credentials of your sources and receivers.
  env_file: [{ path: .env, required: false }]
  environment:
    STALLWATCH_CONFIG: /etc/stallwatch/stallwatch.yaml
    STALLWATCH_LISTEN: 0.0.0.0:9470
    STALLWATCH_INGEST_TOKEN: ${STALLWATCH_INGEST_TOKEN:-change-this-ingest-token}
    STALLWATCH_READ_TOKEN: ${STALLWATCH_READ_TOKEN:-change-this-read-token}
    STALLWATCH_ADMIN_TOKEN: ${STALLWATCH_ADMIN_TOKEN:-change-this-admin-token}
    KAFKA_BROKER: kafka:9092
    CLICKHOUSE_URL: http://clickhouse:8123
    CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:-change-this-clickhouse-password}
  depends_on:
    kafka: { condition: service_healthy }
    clickhouse: { condition: service_healthy }
  healthcheck:
    test:
      [
        CMD,
        node,
        -e,
        "fetch('http://127.0.0.1:9470/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))",
      ]
    interval: 10s
    timeout: 10s
    start_period: 30s

services:
  collector:
    <<: *stallwatch
    command: [run, collector, --data-dir, /var/lib/stallwatch]
    # The cache spares MAAS a whole listing at each restart.
    volumes: ['./infra/compose:/etc/stallwatch:ro', 'cache:/var/lib/stallwatch']

  gateway:
    <<: *stallwatch
    command: [run, gateway, --data-dir, /var/lib/stallwatch]
    ports: ['127.0.0.1:9470:9470']

  projector:
    <<: *stallwatch
    command: [run, projector, --data-dir, /var/lib/stallwatch]

  alerter:
    <<: *stallwatch
    command: [run, alerter, --data-dir, /var/lib/stallwatch]

  demo:
    <<: *stallwatch
    profiles: [demo]
    command: [demo, --join, /etc/stallwatch/stallwatch.yaml, --url, 'http://gateway:9470']
    depends_on:
      gateway: { condition: service_healthy }
      alerter: { condition: service_healthy }

  kafka:
    image: apache/kafka:4.3.1
    restart: unless-stopped
    volumes: ['kafka:/var/lib/kafka/data']
    # One setting given here discards the image's whole default file.
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # With no replica, only the disk can keep what was acknowledged.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, 'kafka:9092']
      interval: 15s
      timeout: 15s
      start_period: 60s

  clickhouse:
    # The release that chDB embeds, and so the one that the tests run.
    image: clickhouse/clickhouse-server:26.7
    restart: unless-stopped
    ulimits: { nofile: 262144 }
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ./infra/clickhouse/system-logs.xml:/etc/clickhouse-server/config.d/system-logs.xml:ro
      - ./infra/clickhouse/grafana-user.xml:/etc/clickhouse-server/users.d/grafana-user.xml:ro
    environment:
      CLICKHOUSE_DB: stallwatch
      CLICKHOUSE_USER: stallwatch
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:-change-this-clickhouse-password}
      GRAFANA_CLICKHOUSE_PASSWORD: ${GRAFANA_CLICKHOUSE_PASSWORD:-change-this-reader-password}
    healthcheck:
      # By name, because the server that sets up a new volume listens only on loopback.
      test: [CMD, wget, -q, --spider, 'http://clickhouse:8123/ping']
      interval: 5s
      start_period: 60s

  grafana:
    image: grafana/grafana:13.2.0
    restart: unless-stopped
    ports: ['127.0.0.1:3000:3000']
    volumes:
      - grafana:/var/lib/grafana
      - ./infra/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./infra/grafana/dashboards:/etc/grafana/dashboards:ro
    environment:
      # Not GF_PLUGINS_PREINSTALL_SYNC, with which Grafana exits if the download fails.
      GF_PLUGINS_PREINSTALL: grafana-clickhouse-datasource@4.20.0
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:-change-this-grafana-password}
      GRAFANA_CLICKHOUSE_PASSWORD: ${GRAFANA_CLICKHOUSE_PASSWORD:-change-this-reader-password}
    depends_on:
      clickhouse: { condition: service_healthy }
    healthcheck:
      test: [CMD, wget, -q, --spider, 'http://127.0.0.1:3000/api/health']
      interval: 10s
      start_period: 2m

volumes:
  cache:
  kafka:
  clickhouse:
  grafana:
