# A server and its database. Both secrets come from the environment, or from the file .env in this folder.
name: graphpalace

services:
  server:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, --http, --host=0.0.0.0, --port=8000, --allow-host=server]
    environment:
      GRAPHPALACE_PATH: postgresql://graphpalace@postgres/graphpalace
      GRAPHPALACE_TOKEN: ${GRAPHPALACE_TOKEN:?Set it to a key of 24 or more random characters}
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it to a random password}
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: graphpalace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to a random password}
    volumes: ["postgres:/var/lib/postgresql"]
    shm_size: 1gb # PostgreSQL's parallel queries need more than Docker's 64 MB
    healthcheck:
      # Over TCP, since on its first start the image runs a passing server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=graphpalace]
      interval: 5s
      retries: 24
    restart: unless-stopped

volumes:
  postgres:
