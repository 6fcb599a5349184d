package io.github.shardedredis.autoconfigure.testslice;

import java.util.Map;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.test.annotation.DirtiesContext;

import io.github.shardedredis.ShardedRedisTemplate;
import io.github.shardedredis.autoconfigure.Runners;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.test.AutoConfigureRedisShards;
import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

/**
 * The application's own nodes, which the annotation must hide, have no address to dial.
 */
@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.NONE,
		properties = { "sharded.redis.timeout=20s", "sharded.redis.nodes[0].weight=0",
				"sharded.redis.nodes[3].sentinel.master=production", "sharded.redis.nodes[3].password=${UNSET}" })
@AutoConfigureRedisShards(count = 3)
@DirtiesContext
class WholeApplicationTests {

	@Test
	void readFailsOnlyWhileItsOwnerIsDown(@Autowired ShardedRedisTemplate<String, String> redis,
			@Autowired HashRing ring, @Autowired RedisShards shards) {
		assertThat(ring.shards()).containsExactly(Shard.named("shard-0", 1), Shard.named("shard-1", 1),
				Shard.named("shard-2", 1));
		String lost = Runners.keyOn(ring, "shard-0", "k");
		String kept = Runners.keyOn(ring, "shard-1", "k");
		redis.opsForValue().multiSet(Map.of(lost, "1", kept, "2"));
		shards.get("shard-0").stop();
		assertThatExceptionOfType(ShardUnavailableException.class).isThrownBy(() -> redis.opsForValue().get(lost));
		assertThat(redis.opsForValue().get(kept)).isEqualTo("2");
	}

}
