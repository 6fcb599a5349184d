package io.github.shardedredis.autoconfigure.testslice;

import org.springframework.data.annotation.Id;
import org.springframework.data.redis.core.RedisHash;

@RedisHash("cart")
record Cart(@Id String id, int items) {
}
