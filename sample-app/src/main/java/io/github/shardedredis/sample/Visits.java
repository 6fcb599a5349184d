package io.github.shardedredis.sample;

import org.springframework.stereotype.Service;

import io.github.shardedredis.ShardedRedisTemplate;

/**
 * A service on the template. Each page's counter lives on the shard that owns its key.
 */
@Service
class Visits {

	private final ShardedRedisTemplate<String, String> redis;

	Visits(ShardedRedisTemplate<String, String> redis) {
		this.redis = redis;
	}

	long count(String page) {
		return this.redis.opsForValue().increment("visits:" + page);
	}

}
