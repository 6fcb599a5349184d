# Three shards for development, as the README lists them. Start them with `docker compose up --wait`.
x-shard: &shard
  image: redis:7.2-alpine
  healthcheck:
    test: ["CMD", "redis-cli", "ping"]
    interval: 1s
    retries: 30
  labels:
    # Spring Boot's Docker Compose support would take each shard for the application's one Redis.
    org.springframework.boot.ignore: "true"

services:
  shard-0:
    <<: *shard
    ports: ["127.0.0.1:7001:6379"]
  shard-1:
    <<: *shard
    ports: ["127.0.0.1:7002:6379"]
  shard-2:
    <<: *shard
    ports: ["127.0.0.1:7003:6379"]
