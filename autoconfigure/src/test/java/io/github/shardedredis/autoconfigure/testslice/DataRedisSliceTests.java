package io.github.shardedredis.autoconfigure.testslice;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.data.redis.test.autoconfigure.DataRedisTest;
import org.springframework.test.annotation.DirtiesContext;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.ShardedRedisTemplate;
import io.github.shardedredis.test.AutoConfigureRedisShards;
import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;

@DataRedisTest(properties = "sharded.redis.timeout=20s")
@AutoConfigureRedisShards(count = 2)
@DirtiesContext
class DataRedisSliceTests {

	@Test
	void repositoryRunsOnTheShards(@Autowired CartRepository carts,
			@Autowired ShardedRedisTemplate<String, String> redis, @Autowired RedisShards shards) {
		for (int id = 0; id < 20; id++) {
			carts.save(new Cart("c" + id, id));
			try (Jedis owner = shards.get(redis.shardFor("cart:c" + id).name()).client()) {
				assertThat(owner.hget("cart:c" + id, "items")).isEqualTo(String.valueOf(id));
			}
		}
		assertThat(carts.findAll()).hasSize(20).contains(new Cart("c7", 7));
	}

}
