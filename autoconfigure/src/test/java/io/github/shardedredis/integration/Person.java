package io.github.shardedredis.integration;

import org.springframework.data.annotation.Id;
import org.springframework.data.redis.core.RedisHash;
import org.springframework.data.redis.core.TimeToLive;
import org.springframework.data.redis.core.index.Indexed;

@RedisHash("people")
record Person(@Id String id, @Indexed String city, @Indexed String team, @TimeToLive Long secondsToLive) {
}
