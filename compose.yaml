# Two replicas on one PostgreSQL, at 127.0.0.1:8787 and 8788. docs/operations.md says how to start them.
name: coatcheck

x-replica: &replica
  build: .
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  stop_grace_period: 130s # a little over --drain
  depends_on:
    postgres: {condition: service_healthy}
  networks: [default, store]
  environment:
    COATCHECK_KEY: ${COATCHECK_KEY:?make one with openssl rand -hex 32}
    COATCHECK_DATABASE: postgresql://coatcheck@postgres/coatcheck
    PGPASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    COATCHECK_UPSTREAM:
    COATCHECK_POLICY:

services:
  replica-1:
    <<: *replica
    ports: ["127.0.0.1:8787:8787"]
  replica-2:
    <<: *replica
    ports: ["127.0.0.1:8788:8787"]
  postgres:
    image: postgres:17
    restart: unless-stopped
    networks: [store]
    volumes: [store:/var/lib/postgresql/data]
    environment:
      POSTGRES_USER: coatcheck
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, coatcheck]
      interval: 2s
      retries: 30

networks:
  store: {internal: true}

volumes:
  store:
