# lmstream, Kafka and PostgreSQL on one machine. Ports are published on loopback only.
name: lmstream

x-lmstream: &lmstream
  image: lmstream:0.1.0
  pull_policy: never
  build:
    context: ../..
    dockerfile: deploy/container/Dockerfile
  environment:
    LMSTREAM_DATABASE_URL: postgresql://lmstream:${POSTGRES_PASSWORD:?choose a password}@postgres/lmstream
    LMSTREAM_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
    LMSTREAM_HTTP__TOKEN: ${API_TOKEN:?choose a token for the API and the console}
  read_only: true
  tmpfs: [/tmp]
  volumes: [compiled:/var/cache/lmstream]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

services:
  lmstream:
    <<: *lmstream
    command: [run]
    ports: [127.0.0.1:8460:8460]
    restart: unless-stopped
    stop_grace_period: 30s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8460/readyz")
      start_period: 60s
    depends_on:
      migrate: {condition: service_completed_successfully}
      topics: {condition: service_completed_successfully}

  migrate:
    <<: *lmstream
    command: [db, upgrade]
    depends_on:
      postgres: {condition: service_healthy}

  topics:
    <<: *lmstream
    command: [topics, create]
    depends_on:
      kafka: {condition: service_healthy}

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: lmstream
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    ports: [127.0.0.1:5432:5432]
    volumes: [postgres:/var/lib/postgresql/data]
    restart: unless-stopped
    healthcheck:
      # Over TCP, as the server that initialises the database answers on its socket too.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, lmstream]
      interval: 2s
      retries: 30

  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: [127.0.0.1:9092:9092]
    volumes: [kafka:/var/lib/kafka/data]
    restart: unless-stopped
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      retries: 12

volumes:
  compiled:
  postgres:
  kafka:
