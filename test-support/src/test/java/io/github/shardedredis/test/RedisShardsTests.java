package io.github.shardedredis.test;

import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

class RedisShardsTests {

	@Test
	void findsAShardByNameAndListsTheNamesOtherwise() {
		try (RedisShards shards = RedisShards.start(2)) {
			assertThat(shards.get("shard-1")).isSameAs(shards.servers().get(1));
			assertThatIllegalArgumentException().isThrownBy(() -> shards.get("a"))
				.withMessageContaining("[shard-0, shard-1]");
		}
	}

	@Test
	void flushAllEmptiesServersThatNeedAPassword() {
		try (RedisShards shards = RedisShards.start(2, "--requirepass", "secret");
				Jedis client = shards.get(1).client()) {
			client.auth("secret");
			client.set("key", "value");
			shards.flushAll();
			assertThat(client.dbSize()).isZero();
		}
	}

	@Test
	void refusesToStartNoShards() {
		assertThatIllegalArgumentException().isThrownBy(() -> RedisShards.start(0)).withMessageContaining("at least 1");
	}

}
