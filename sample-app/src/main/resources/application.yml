sharded:
  redis:
    # The default ports of a, b and c are those of compose.yaml. The demo puts in those of its own servers.
    nodes:
      - { name: a, host: 127.0.0.1, port: "${SHARD_A_PORT:7001}" }
      - { name: b, host: 127.0.0.1, port: "${SHARD_B_PORT:7002}" }
      - { name: c, host: 127.0.0.1, port: "${SHARD_C_PORT:7003}" }
      # Spares, which own no keys until a reshard gives them a weight.
      - { name: d, host: 127.0.0.1, port: "${SHARD_D_PORT:7004}", weight: 0 }
      - { name: e, host: 127.0.0.1, port: "${SHARD_E_PORT:7005}", weight: 0 }

spring.cache.redis.time-to-live: 10m

server.address: 127.0.0.1

management.endpoints.web.exposure.include: health, shards
