# docs/deployment.md says how to write the .env that this reads.
services:
  plinth:
    build: .
    init: true # reaps what stdio tool servers leave behind
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["127.0.0.1:8080:8080"]
    extra_hosts: ["host.docker.internal:host-gateway"] # Linux lacks the name otherwise
    env_file: .env
    environment:
      PLINTH_DATABASE_URL: postgres://plinth:${POSTGRES_PASSWORD:?write .env first}@postgres/plinth?sslmode=disable
      PLINTH_MASTER_KEY: ${PLINTH_MASTER_KEY:?write .env first}
    volumes: ["plinth:/data"]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    shm_size: 1gb # for building vector indexes
    environment:
      POSTGRES_USER: plinth
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?write .env first}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # Over TCP, since the image's first start answers on the socket before it is ready.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=plinth]
      interval: 2s
      retries: 30

volumes:
  plinth:
  postgres:
